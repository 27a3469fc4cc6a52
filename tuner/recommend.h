#ifndef ATTUNE_TUNER_RECOMMEND_H_
#define ATTUNE_TUNER_RECOMMEND_H_

#include <span>

#include "tuner/records.h"

namespace attune::tuner {

// Of one workload's winners, the fastest whose error is at most `max_error`, or
// null. A coarser dtype must gain more than drift between two timings could.
const Winner* FastestWithin(std::span<const Winner* const> by_dtype,
                            double max_error);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_RECOMMEND_H_
