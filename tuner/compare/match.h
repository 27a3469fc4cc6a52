#ifndef ATTUNE_TUNER_COMPARE_MATCH_H_
#define ATTUNE_TUNER_COMPARE_MATCH_H_

#include <array>
#include <memory>
#include <optional>
#include <random>
#include <vector>

#include "tuner/compare/comparison.h"
#include "tuner/compare/program.h"

namespace attune::tuner::compare {

// Two builds on one job, each with a config, timed in alternation.
class Match {
 public:
  enum Side { kOld, kNew };

  struct Player {
    const Program* program;
    Candidate candidate;
    std::optional<double> error = {};
  };

  struct Fault {
    enum class Kind { kUnsupported, kInvalidConfig, kFailed };

    Side side;
    Kind kind;
    std::string what;
  };

  // `risk` is this job's share.
  Match(Job job, Player before, Player after, const Policy& policy,
        double risk);

  // Starts both programs afresh, and takes pairs of samples. The first round
  // checks both against the oracle, the old one first.
  void PlayRound(std::mt19937_64& random);

  // Whether a side has failed, or the answer is known.
  bool IsOver() const;
  // What it would cost to show a slowdown, over the chance that there is one.
  double SecondsToProveSlower() const;
  // Whether the rounds' signs show one, even if the interval is too wide to.
  bool LeansSlower() const;
  const std::optional<Fault>& fault() const { return fault_; }
  double round_seconds() const { return round_seconds_; }

  Reading ReadingOf(Side side) const;
  // These need a round with no fault.
  Ratio ratio() const { return rounds_.Estimate(risk_); }
  Change Outcome() const;

 private:
  using Runners = std::array<std::unique_ptr<Runner>, 2>;

  double SuspectedRatio() const;
  double EnoughEvidence() const;
  void TakePairs(Runners& runners, std::mt19937_64& random);

  Job job_;
  std::array<Player, 2> players_;
  Policy policy_;
  double risk_;
  Rounds rounds_;
  std::vector<double> old_times_ms_;  // By round.
  Side acting_ = kOld;                // Whom a failure is blamed on.
  std::optional<Fault> fault_;
  double round_seconds_ = 0;
};

}  // namespace attune::tuner::compare

#endif  // ATTUNE_TUNER_COMPARE_MATCH_H_
