#ifndef ATTUNE_BENCH_CHECKED_TRIAL_H_
#define ATTUNE_BENCH_CHECKED_TRIAL_H_

#include <string>

#include "bench/subjects.h"
#include "tuner/fixture.h"

namespace attune::bench {

// A subject that is ready to time, if its verdict is good.
struct CheckedTrial {
  // The arguments must outlive this.
  CheckedTrial(const Subject& chosen, tuner::Backend& backend);

  // The candidate, and whether it is untuned.
  std::string Label() const;

  const Subject& subject;
  tuner::Candidate candidate;
  tuner::LoneTrial lone;
  tuner::Trial* trial;
  tuner::Verdict verdict;
};

}  // namespace attune::bench

#endif  // ATTUNE_BENCH_CHECKED_TRIAL_H_
