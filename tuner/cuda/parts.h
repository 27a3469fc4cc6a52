#ifndef ATTUNE_TUNER_CUDA_PARTS_H_
#define ATTUNE_TUNER_CUDA_PARTS_H_

#include <functional>
#include <memory>

#include "tuner/backend.h"
#include "tuner/cuda/compiler.h"
#include "tuner/cuda/family.h"
#include "tuner/cuda/gpu.h"
#include "tuner/files.h"

namespace attune::tuner::cuda {

// What a CUDA back end is made of. Tests bring their own.
struct Parts {
  std::unique_ptr<Gpu> gpu;  // Null for one that only compiles.
  Architecture architecture;
  // Called when the first kernel is needed.
  std::function<std::unique_ptr<Compiler>(const std::string& architecture)>
      make_compiler = MakeNvrtc;
  Path cache_folder = {};  // Empty for the default.
  int threads = 0;
  std::vector<Family> families = BuiltInFamilies();
};

std::unique_ptr<Backend> MakeBackend(Parts parts);

}  // namespace attune::tuner::cuda

#endif  // ATTUNE_TUNER_CUDA_PARTS_H_
