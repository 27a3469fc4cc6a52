#include <algorithm>

#include "tuner/cli/commands.h"
#include "tuner/cli/dry_run.h"
#include "tuner/cli/progress_bar.h"
#include "tuner/cli/report_errors.h"
#include "tuner/cli/sweep_summary.h"
#include "tuner/dtypes.h"
#include "tuner/errors.h"
#include "tuner/header.h"
#include "tuner/sweep.h"

namespace attune::tuner {
namespace {

// Leaves a slow machine room to finish within a minute.
constexpr double kQuickSeconds = 50;

// Leaves out the dtypes, which nobody named, that some workload cannot have.
void DropUnsupported(SweepOptions& options, const Backend& backend) {
  std::vector<DType> supported = options.dtypes;
  std::erase_if(supported, [&](DType dtype) {
    try {
      for (const Workload& workload : options.workloads)
        FamiliesOf({workload, dtype}, backend);
      return false;
    } catch (const InputError&) {
      return true;
    }
  });
  if (!supported.empty()) options.dtypes = supported;
}

SweepOptions ToOptions(const Arguments& arguments, const Backend& backend) {
  SweepOptions options;
  options.workloads = WorkloadsOf(arguments);
  if (!arguments.shard.empty())
    options.workloads = Shard(arguments.shard).Of(options.workloads);
  options.overrides = ParseOverrides(arguments.sets);
  // A sweep keeps a winner for each dtype, so it is no axis of the search.
  std::vector<std::string> dtypes = arguments.kv_dtypes;
  if (const auto axis = options.overrides.extract("kv_dtype")) {
    for (const Value& value : axis.mapped()) dtypes.push_back(ToString(value));
  }
  options.max_error = MaxErrorOf(arguments);
  const Capabilities offered = backend.Offers();
  options.dtypes = ParseDTypes(
      dtypes, backend,
      options.max_error ? std::ssize(offered.dtypes) : offered.dtypes_swept);
  if (dtypes.empty()) DropUnsupported(options, backend);
  options.strategy = arguments.strategy;
  options.seed = arguments.seed;
  options.budget = arguments.budget;
  options.trial_timeout = arguments.trial_timeout;
  RequireSeconds("--budget", options.budget);
  RequireSeconds("--trial-timeout", options.trial_timeout);
  if (IsQuickSuite(arguments.selection)) options.time_limit = kQuickSeconds;
  options.fresh = arguments.fresh;
  options.build = BuildOf(arguments);
  return options;
}

void ChoosePaths(const Arguments& arguments, const Machine& machine,
                 SweepOptions& options) {
  options.results = arguments.output;
  if (arguments.output.empty()) {
    options.results = DefaultResultsPath(machine);
    if (!arguments.shard.empty()) {
      const Shard shard(arguments.shard);
      options.results.replace_filename(
          fmt::format("shard-{}-of-{}.jsonl", shard.index, shard.count));
    }
  }
  options.header = Path(options.results).replace_extension(".h");
  if (options.header == options.results) {
    throw InputError(
        "-o names the results file, such as tuned.jsonl; the header goes "
        "beside it");
  }
}

SweepOutcome SweepWithProgress(const SweepOptions& options, Backend& backend,
                               const Continuity& continuity) {
  ProgressBar bar;
  return Sweep(options, backend,
               {.on_progress =
                    [&](const Job& job, double fraction, double seconds_left) {
                      bar.Update(Label(job), fraction, seconds_left);
                    },
                .on_rejection =
                    [&](const Job& job, const TrialRecord& trial) {
                      bar.Say(fmt::format("{}: rejected {}: {}", Label(job),
                                          ToString(trial.candidate),
                                          trial.verdict.fault));
                    }},
               continuity);
}

int RunWorker(const Arguments& arguments, const Continuity& continuity) {
  const auto backend = OpenBackend(arguments);
  SweepOptions options = ToOptions(arguments, *backend);
  const Machine machine = backend->Describe();
  ChoosePaths(arguments, machine, options);
  RequireValid(options, *backend);
  RequireWritable(options.results);
  RequireReplaceableHeader(options.header);
  const SweepOutcome outcome = SweepWithProgress(options, *backend, continuity);
  PrintSummary(options, outcome, machine, continuity.clock.Seconds(),
               arguments.json);
  FlushOutput();
  return outcome.failures.empty() && outcome.ended_by.empty() ? 0 : 1;
}

}  // namespace

int SweepCommand(const Arguments& given) {
  if (given.dry_run) {
    const auto backend = OpenBackend(given);
    return DryRun(ToOptions(given, *backend), *backend, given.json);
  }
  // A pipe can be read only once, and a file may change before a new worker
  // starts.
  Arguments arguments = given;
  arguments.selection = WithFilesRead(given.selection);
  Continuity continuity;
  return Supervise(
      [&](const Watchdog& watchdog, std::span<const Casualty> casualties) {
        continuity.watchdog = &watchdog;
        continuity.casualties = casualties;
        return ReportErrors("attune",
                            [&] { return RunWorker(arguments, continuity); });
      });
}

}  // namespace attune::tuner
