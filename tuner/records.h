// What a sweep finds. docs/results.md gives the form that a file holds.

#ifndef ATTUNE_TUNER_RECORDS_H_
#define ATTUNE_TUNER_RECORDS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tuner/backend.h"
#include "tuner/build_info.h"
#include "tuner/checker.h"
#include "tuner/job.h"
#include "tuner/statistics.h"

namespace attune::tuner {

struct RunRecord {
  std::string id;
  std::string started;  // UTC, in ISO 8601.
  Machine machine;
  BuildInfo build;
  std::string method;
  std::string strategy;
  uint64_t seed = 0;
  std::string request;  // A hash of all that the command asked for.
};

inline std::string_view OutcomeOf(const Verdict& verdict) {
  return verdict.ok() ? "ok" : verdict.pruned ? "pruned" : "rejected";
}

// A candidate's part in one heat, in which the nth samples of all were taken
// side by side. A wrong candidate has no samples.
struct TrialRecord {
  Candidate candidate;
  Verdict verdict;
  int heat = 0;
  std::vector<double> seconds;
  // Its time if the machine had kept the pace of the job's first heat.
  double cost = 0;
};

struct Winner {
  Job job;
  Candidate candidate;
  double error = 0;
  // Medians of the samples below. The default has none if it was wrong.
  double time_ms = 0;
  std::optional<double> default_time_ms;
  double limit_fraction = 0;
  std::optional<double> gain_over_baseline;  // If there was time to try it.
  int candidates = 0;                        // Those that were tried.
  int rejected = 0;
  int pruned = 0;
  int space_size = 0;
  Interval interval_ms;         // For time_ms.
  std::vector<Candidate> ties;  // Others that could not be told from it.
  int reused = 0;               // Candidates that an earlier sweep had tried.
  std::string reused_from;      // The run that found it, if another did.
  int repeated_samples = 0;
  int disturbed_samples = 0;  // Those that had to be kept.
  double kernel_seconds = 0;
  StageTimes stages_ms;  // Medians, for a layer.
  // By round, all taken after the winner was chosen.
  std::vector<double> samples_ms;
  std::vector<double> default_samples_ms;
  std::vector<double> floor_samples_ms;  // May end early.
  std::vector<double> reference_samples_ms;
  std::map<std::string, std::vector<int64_t>> conditions;
};

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_RECORDS_H_
