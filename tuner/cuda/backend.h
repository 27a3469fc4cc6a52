// Needs no CUDA header. A build without the toolkit links unavailable.cc.

#ifndef ATTUNE_TUNER_CUDA_BACKEND_H_
#define ATTUNE_TUNER_CUDA_BACKEND_H_

#include <memory>
#include <string>
#include <vector>

#include "tuner/backend.h"
#include "tuner/cuda/family.h"

namespace attune::tuner::cuda {

// Throws an InputError if the GPU, its driver or NVRTC is missing. Zero
// threads, for compiling and for the oracle, means one for each core.
std::unique_ptr<Backend> MakeBackend(
    int device, int threads,
    const std::vector<Family>& families = BuiltInFamilies());

// Lists and compiles candidates for an architecture such as "sm_90a", with no
// GPU. It can run nothing.
std::unique_ptr<Backend> MakeOfflineBackend(
    const std::string& architecture, int threads,
    const std::vector<Family>& families = BuiltInFamilies());

// That of NVRTC. Throws an InputError if it is missing.
std::string CompilerVersion();

// By ordinal. Empty if there is none, or no driver.
std::vector<std::string> GpuNames();

}  // namespace attune::tuner::cuda

#endif  // ATTUNE_TUNER_CUDA_BACKEND_H_
