#ifndef ATTUNE_TUNER_HISTORY_H_
#define ATTUNE_TUNER_HISTORY_H_

#include <optional>
#include <string>
#include <vector>

#include "tuner/results.h"

namespace attune::tuner {

// What a results file already holds that a run can use.
class History {
 public:
  // The run's own records always count: a worker that died has written them.
  // With `fresh`, no others do.
  History(std::vector<RunResults> runs, RunRecord run, bool fresh);

  bool HasStarted() const { return own_ != nullptr; }

  // The job's winner, if this run or one of the same command has found it.
  std::optional<Winner> FinishedWinner(const Job& job) const;
  bool IsOwn(const Winner& winner) const;

  struct Trials {
    std::vector<TrialRecord>
        latest;  // By candidate: other runs', then its own.
    size_t from_earlier_sweeps = 0;
    int last_heat = 0;  // Of this run.
  };
  // Only those that were measured just as this run would measure them.
  Trials TrialsOf(const Job& job) const;

  // The winners of the most similar jobs on this device. They are only timed
  // early, so any build's will do.
  std::vector<Candidate> HintsFor(const Job& job) const;
  void AddHint(const Winner& winner) { hints_.push_back(winner); }

 private:
  RunRecord run_;
  std::vector<RunResults> comparable_;  // Oldest first.
  const RunResults* own_ = nullptr;
  std::vector<Winner> hints_;
};

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_HISTORY_H_
