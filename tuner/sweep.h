// Tunes workloads one after another, within a budget, and records the results.

#ifndef ATTUNE_TUNER_SWEEP_H_
#define ATTUNE_TUNER_SWEEP_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tuner/files.h"
#include "tuner/fixture.h"
#include "tuner/records.h"
#include "tuner/search.h"
#include "tuner/stopwatch.h"
#include "tuner/supervisor.h"

namespace attune::tuner {

struct SweepOptions {
  std::vector<Workload> workloads;
  std::vector<DType> dtypes;
  Overrides overrides;
  std::string strategy = std::string(kStrategies.front());
  uint64_t seed = 1;
  // The seconds to spend. Without it each job gets what its size calls for, or
  // in an exhaustive search what it needs.
  std::optional<double> budget;
  std::optional<double> time_limit;  // Caps that choice.
  Path results;
  Path header;                      // Empty for none.
  std::optional<double> max_error;  // For the header.
  bool fresh = false;               // Reuses nothing of other sweeps.
  // A kernel's call counts as hung after this. By default it suits the job.
  std::optional<double> trial_timeout;
  BuildInfo build = ThisBuild();
};

struct PlannedJob : Job {
  Overrides overrides;   // A layer's come from the winners of its parts.
  bool is_part = false;  // Of a layer, which comes later.
};

// By workload, with the parts of a layer first, and then by dtype. Throws an
// InputError if one cannot run.
std::vector<PlannedJob> JobsOf(const SweepOptions& options,
                               const Backend& backend);

// What all the worker processes of one sweep share.
struct Continuity {
  Continuity();

  Stopwatch clock;
  std::string run_id;
  std::string started;
  const Watchdog* watchdog = nullptr;  // Null if nothing supervises the sweep.
  std::span<const Casualty> casualties;
};

struct SweepObserver {
  std::function<void(const Job&, double fraction_done, double seconds_left)>
      on_progress = [](const Job&, double, double) {};
  std::function<void(const Job&, const TrialRecord&)> on_rejection =
      [](const Job&, const TrialRecord&) {};
};

struct Failure : Job {
  std::string reason;
};

struct SweepOutcome {
  std::vector<Winner> winners;  // By workload, then by dtype.
  std::vector<Winner> parts;    // Of layers.
  std::vector<Failure> failures;
  std::string ended_by;  // The device's failure, if it cut the sweep short.
};

// Throws an InputError if some job cannot be swept with these options.
void RequireValid(const SweepOptions& options, const Backend& backend);

SweepOutcome Sweep(const SweepOptions& options, Backend& backend,
                   const SweepObserver& observer = {},
                   const Continuity& continuity = {});

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_SWEEP_H_
