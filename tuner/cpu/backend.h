#ifndef ATTUNE_TUNER_CPU_BACKEND_H_
#define ATTUNE_TUNER_CPU_BACKEND_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "tuner/backend.h"
#include "tuner/cpu/family.h"

namespace attune::tuner::cpu {

// Memory that takes a lap to read, by when none of it is in cache any more. At
// four times the cache a fifth of the reads can still hit, above all in a
// virtual machine whose cores have more caches than it reports.
size_t ColdBytes(int64_t cache_bytes);

// Zero threads means one per physical core within the affinity mask and the CPU
// quota. The calling thread is a worker, and stays pinned while this lives.
// HostThreads() is the ThreadPool of the kernels, which spins if it is pinned.
std::unique_ptr<Backend> MakeBackend(
    int threads, std::vector<Family> families = BuiltInFamilies());

}  // namespace attune::tuner::cpu

#endif  // ATTUNE_TUNER_CPU_BACKEND_H_
