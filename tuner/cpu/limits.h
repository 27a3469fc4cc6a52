// Measures what the cores and the memory can do at best.

#ifndef ATTUNE_TUNER_CPU_LIMITS_H_
#define ATTUNE_TUNER_CPU_LIMITS_H_

#include <cstddef>
#include <span>
#include <string>

#include "attune/executor.h"
#include "attune/problem.h"

namespace attune::tuner::cpu {

// FLOP/s of the best instruction for the dtype, on registers alone.
double MeasurePeakFlops(DType dtype, Executor& threads);

// Bytes per second of the best of 1 to 8 read streams a thread. `memory` is
// aligned, has been written, and is far larger than the caches.
double MeasureReadBytes(std::span<const std::byte> memory, Executor& threads);

// What a short, fixed run of multiply-adds takes on the calling thread.
double ReferenceSeconds();

// Names a faster instruction that this CPU has and Highway cannot reach.
std::string LimitNote();

}  // namespace attune::tuner::cpu

#endif  // ATTUNE_TUNER_CPU_LIMITS_H_
