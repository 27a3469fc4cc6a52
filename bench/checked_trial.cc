#include "bench/checked_trial.h"

namespace attune::bench {
namespace {

tuner::Candidate CandidateOf(const Subject& subject,
                             const tuner::Backend& backend) {
  if (subject.tuned) return *subject.tuned;
  return tuner::Space(backend.Families(subject.job.problem()), {}).untuned();
}

}  // namespace

CheckedTrial::CheckedTrial(const Subject& chosen, tuner::Backend& backend)
    : subject(chosen),
      inputs(subject.job.workload, kSeed, backend.HostThreads()),
      stage(backend.Prepare(subject.job.problem(), inputs.tensors())),
      candidate(CandidateOf(subject, backend)),
      trial(stage->MakeTrial(candidate)),
      verdict(tuner::Checker(subject.job.workload, inputs, kSeed,
                             backend.HostThreads())
                  .Check(*trial, subject.job.dtype)) {}

std::string CheckedTrial::Label() const {
  return (subject.tuned ? "" : "untuned ") + ToString(candidate);
}

}  // namespace attune::bench
