#include "bench/checked_trial.h"

namespace attune::bench {
namespace {

tuner::Candidate CandidateOf(const Subject& subject,
                             const tuner::Backend& backend) {
  if (subject.tuned) return *subject.tuned;
  return tuner::Space(FamiliesOf(subject.job, backend), {}).untuned();
}

}  // namespace

CheckedTrial::CheckedTrial(const Subject& chosen, tuner::Backend& backend)
    : subject(chosen),
      candidate(CandidateOf(subject, backend)),
      lone(subject.job, candidate, backend),
      trial(lone.trial.get()),
      verdict(lone.Check()) {}

std::string CheckedTrial::Label() const {
  return (subject.tuned ? "" : "untuned ") + ToString(candidate);
}

}  // namespace attune::bench
