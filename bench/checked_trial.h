#ifndef ATTUNE_BENCH_CHECKED_TRIAL_H_
#define ATTUNE_BENCH_CHECKED_TRIAL_H_

#include <cstdint>
#include <memory>
#include <string>

#include "bench/subjects.h"
#include "tuner/checker.h"
#include "tuner/inputs.h"

namespace attune::bench {

inline constexpr uint64_t kSeed = 1;

// A subject that is ready to time, if its verdict is good.
struct CheckedTrial {
  // The arguments must outlive this.
  CheckedTrial(const Subject& chosen, tuner::Backend& backend);

  // The candidate, and whether it is untuned.
  std::string Label() const;

  const Subject& subject;
  tuner::Inputs inputs;
  std::unique_ptr<tuner::Stage> stage;
  tuner::Candidate candidate;
  std::unique_ptr<tuner::Trial> trial;
  tuner::Verdict verdict;
};

}  // namespace attune::bench

#endif  // ATTUNE_BENCH_CHECKED_TRIAL_H_
