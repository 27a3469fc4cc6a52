// Finds the winner of one job: search, play-off, and fresh samples.

#ifndef ATTUNE_TUNER_TUNE_H_
#define ATTUNE_TUNER_TUNE_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "tuner/checker.h"
#include "tuner/measure.h"
#include "tuner/records.h"

namespace attune::tuner {

struct TuneRequest {
  const Job& job;
  const Space& space;
  Backend& backend;
  Stage& stage;
  std::function<Verdict(Trial&)> check;
  Limits limits;
  std::string_view strategy;
  uint64_t seed;
  // May be infinite. However short it is, one candidate is checked and timed.
  double seconds;
  std::function<void(const TrialRecord&)> on_trial;
  std::function<void(double fraction_done)> on_progress;
  // What it may take besides, to make up for disturbed samples.
  double spare_seconds = 0;
  // Finished trials of this very job, which are not searched again. Later ones
  // replace earlier ones. Some at the start are other sweeps'.
  std::span<const TrialRecord> known = {};
  size_t from_earlier_sweeps = 0;
  int first_heat = 1;
  // Winners of similar jobs, the likeliest first.
  std::span<const Candidate> hints = {};
};

// Nothing if no candidate is correct.
std::optional<Winner> Tune(const TuneRequest& request);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_TUNE_H_
