#include "tuner/sweep.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <map>
#include <numeric>
#include <random>

#include "fmt/chrono.h"
#include "tuner/errors.h"
#include "tuner/header.h"
#include "tuner/history.h"
#include "tuner/json.h"
#include "tuner/layer/families.h"
#include "tuner/measure.h"
#include "tuner/own_tensors.h"
#include "tuner/results_writer.h"
#include "tuner/schedule.h"
#include "tuner/tune.h"
#include "tuner/watched_stage.h"
#include "tuner/workload_spec.h"

namespace attune::tuner {
namespace {

constexpr double kForever = std::numeric_limits<double>::infinity();

// Enough for a few dozen candidates, and for making the data.
double SecondsWanted(const PlannedJob& job, const SweepOptions& options,
                     const Backend& backend, const Limits& limits) {
  const Work work = WorkOf(job);
  const double input_bytes =
      job.workload.IsProduct() ? 4 * work.bytes : Inputs::Bytes(job.problem());
  const double setup =
      3 + input_bytes / 1e9 + backend.Offers().seconds_to_compile;
  const double call = limits.Floor(work) / 0.7;
  // A layer has one candidate, but its oracle projects every token.
  if (job.workload.op == Op::kLayer)
    return setup + work.flops / 1e10 + 100 * call;
  if (options.strategy != "exhaustive") {
    return setup + std::min(500 * call, 60 + 20 * call);
  }
  const Space space(FamiliesOf(job, backend), job.overrides);
  return setup + space.size() * (0.01 + 5 * SampleCost(call));
}

RunRecord DescribeRun(const SweepOptions& options,
                      std::span<const PlannedJob> jobs, const Backend& backend,
                      const Continuity& continuity) {
  Json request = {options.strategy, options.seed, options.budget.value_or(0)};
  for (const Job& job : jobs) request.push_back(ToJson(job));
  for (const auto& [axis, values] : options.overrides) {
    for (const Value& value : values) request.push_back({axis, ToJson(value)});
  }
  return {.id = continuity.run_id,
          .started = continuity.started,
          .machine = backend.Describe(),
          .build = options.build,
          .method = backend.Offers().timing_method,
          .strategy = options.strategy,
          .seed = options.seed,
          .request = HashOf(Dump(request))};
}

std::vector<RunResults> ReadIfPresent(const Path& path) {
  RequireWritable(path);
  if (!std::filesystem::exists(path)) return {};
  if (!std::filesystem::is_regular_file(path)) {
    throw InputError("cannot write {}: not a regular file", path.string());
  }
  return ReadResults(path);
}

// What all the dtypes of a workload share.
struct Material {
  Material(const Workload& workload, uint64_t seed, Backend& backend)
      : identity(IdentityOf(workload)),
        fixture(MakeFixture(workload, seed, backend)) {
    if (!workload.folder.empty()) own.emplace(workload);
  }

  std::string identity;
  std::unique_ptr<Fixture> fixture;
  std::optional<OwnTensors> own;
};

class Sweeping {
 public:
  Sweeping(const SweepOptions& options, Backend& backend,
           const SweepObserver& observer, const Continuity& continuity)
      : options_(options),
        backend_(backend),
        observer_(observer),
        continuity_(continuity),
        jobs_(JobsOf(options, backend)),
        run_(DescribeRun(options, jobs_, backend, continuity)),
        history_(ReadIfPresent(options.results), run_, options.fresh) {}

  SweepOutcome Run() {
    Schedule schedule = Plan();
    results_ = std::make_unique<ResultsWriter>(options_.results, run_);
    if (!history_.HasStarted()) results_->AddRun();
    SweepOutcome outcome;
    try {
      for (size_t index = 0; index < jobs_.size(); ++index) {
        RunJob(static_cast<int>(index), schedule, outcome);
      }
    } catch (const DeviceError& error) {
      outcome.ended_by = error.what();
    }
    if (continuity_.watchdog) continuity_.watchdog->SetJob(Watchdog::kNoJob);
    if (!outcome.winners.empty() && !options_.header.empty()) {
      results_->WhileLocked([&] {
        WriteHeader(ReadResults(options_.results), options_.max_error,
                    options_.header);
      });
    }
    return outcome;
  }

 private:
  // A worker died in this job with no candidate to blame.
  const Casualty* Abandoned(int index) const {
    const auto found = std::ranges::find_if(
        continuity_.casualties, [&](const Casualty& casualty) {
          return casualty.job == index && casualty.candidate.empty();
        });
    return found == continuity_.casualties.end() ? nullptr : &*found;
  }

  // Whether an earlier worker of this run has got past the job.
  bool IsBehind(int index) const {
    return !continuity_.casualties.empty() &&
           index < continuity_.casualties.back().job;
  }

  Schedule Plan() {
    std::vector<double> wanted;
    for (int index = 0; index < std::ssize(jobs_); ++index) {
      const PlannedJob& job = jobs_[index];
      if (IsBehind(index) || Abandoned(index) || history_.FinishedWinner(job))
        continue;
      if (!limits_.contains(job.dtype)) {
        limits_[job.dtype] = MeasureLimits(backend_, job.dtype, /*samples=*/1);
      }
      wanted.push_back(
          SecondsWanted(job, options_, backend_, limits_[job.dtype]));
    }
    const double end =
        std::reduce(wanted.begin(), wanted.end(), continuity_.clock.Seconds());
    const double budget = options_.budget.value_or(
        options_.strategy == "exhaustive"
            ? kForever
            : std::min(end, options_.time_limit.value_or(kForever)));
    return {std::move(wanted), budget, continuity_.clock};
  }

  // A budget holds to a tenth. With none, a noisy job may take twice as long.
  double SpareShare() const {
    return options_.budget || options_.time_limit ? 0.07 : 1;
  }

  void RunJob(int index, Schedule& schedule, SweepOutcome& outcome) {
    const Job& job = jobs_[index];
    std::optional<Winner> winner = history_.FinishedWinner(job);
    const Casualty* const casualty = Abandoned(index);
    if (winner && !history_.IsOwn(*winner)) {
      results_->AddJob(index, job);
      results_->AddWinner(index, *winner);
    } else if (!winner && !casualty && !IsBehind(index)) {
      winner = TuneJob(index, schedule, outcome);
      schedule.NextJob(/*is_strict=*/options_.budget || options_.time_limit);
    }
    if (winner) {
      (jobs_[index].is_part ? outcome.parts : outcome.winners)
          .push_back(*winner);
    } else {
      outcome.failures.push_back(
          {job, casualty
                    ? "the worker failed between trials: " + casualty->fault
                    : "no candidate is correct"});
    }
  }

  std::optional<Winner> TuneJob(int index, const Schedule& schedule,
                                const SweepOutcome& so_far) {
    const PlannedJob& job = jobs_[index];
    const auto on_progress = [&](double of_job) {
      const double fraction = schedule.FractionDone(of_job);
      observer_.on_progress(job, fraction, schedule.SecondsLeft(fraction));
    };
    const auto on_trial = [&](const TrialRecord& trial) {
      results_->AddTrial(index, trial);
      if (!trial.verdict.ok() && !trial.verdict.pruned)
        observer_.on_rejection(job, trial);
    };
    History::Trials known = history_.TrialsOf(job);
    if (continuity_.casualties.empty() ||
        continuity_.casualties.back().job != index) {
      results_->AddJob(index, job);
    } else {
      const Casualty& last = continuity_.casualties.back();
      on_trial(known.latest.emplace_back(
          TrialRecord{ParseCandidate(last.candidate),
                      {.error = kForever, .fault = last.fault, .fatal = true},
                      0,
                      {}}));
    }
    on_progress(0);
    if (continuity_.watchdog) continuity_.watchdog->SetJob(index);

    const std::unique_ptr<Stage> stage = Prepare(index);
    const Space space(FamiliesOf(job, backend_),
                      job.workload.op == Op::kLayer
                          ? layer::WinnersOfParts(job, so_far.parts)
                          : job.overrides);
    const std::vector<Candidate> hints = history_.HintsFor(job);
    std::optional<Winner> winner =
        Tune({.job = job,
              .space = space,
              .backend = backend_,
              .stage = *stage,
              .check =
                  [&](Trial& trial) {
                    return material_->fixture->Check(trial, job.dtype);
                  },
              .limits = limits_.at(job.dtype),
              .strategy = options_.strategy,
              .seed = options_.seed,
              .seconds = schedule.SecondsLeftForJob(),
              .on_trial = on_trial,
              .on_progress = on_progress,
              .spare_seconds = SpareShare() * schedule.SecondsLeftForJob(),
              .known = known.latest,
              .from_earlier_sweeps = known.from_earlier_sweeps,
              .first_heat = known.last_heat + 1,
              .hints = hints});
    if (!winner) return {};
    if (material_->own)
      winner->error = material_->own->ErrorOf(winner->candidate);
    results_->AddWinner(index, *winner);
    history_.AddHint(*winner);
    return winner;
  }

  std::unique_ptr<Stage> Prepare(int index) {
    const Job& job = jobs_[index];
    if (!material_ || material_->identity != IdentityOf(job.workload)) {
      material_.reset();  // So that two never take memory at once.
      material_ =
          std::make_unique<Material>(job.workload, options_.seed, backend_);
    }
    std::unique_ptr<Stage> stage = material_->fixture->Prepare(job.dtype);
    if (material_->own)
      stage = material_->own->Prepare(job, backend_, std::move(stage));
    stage->GetReadyToTime();
    if (!continuity_.watchdog) return stage;
    // The slowest honest kernels take about a hundred times the floor.
    const double floor = limits_.at(job.dtype).Floor(WorkOf(job));
    return Watched(std::move(stage), *continuity_.watchdog,
                   options_.trial_timeout.value_or(10 + 1000 * floor));
  }

  const SweepOptions& options_;
  Backend& backend_;
  const SweepObserver& observer_;
  const Continuity& continuity_;
  std::vector<PlannedJob> jobs_;
  RunRecord run_;
  History history_;
  std::unique_ptr<ResultsWriter> results_;
  std::map<DType, Limits> limits_;
  std::unique_ptr<Material> material_;
};

}  // namespace

Continuity::Continuity()
    : run_id(fmt::format("{:08x}", std::random_device()())),
      started(fmt::format("{:%FT%TZ}",
                          std::chrono::floor<std::chrono::milliseconds>(
                              std::chrono::system_clock::now()))) {}

std::vector<PlannedJob> JobsOf(const SweepOptions& options,
                               const Backend& backend) {
  std::vector<PlannedJob> jobs;
  const auto add_parts = [&](const Workload& layer) {
    for (size_t i = 0; i < kLayerParts.size(); ++i) {
      for (const DType dtype : options.dtypes) {
        const Job part = PartsOf({layer, dtype})[i];
        const auto is_it = [&](const PlannedJob& job) {
          return job.is_part && IsSame(job, part);
        };
        if (std::ranges::any_of(jobs, is_it)) continue;
        jobs.push_back(
            {part, layer::OverridesForPart(part, options.overrides, backend),
             /*is_part=*/true});
      }
    }
  };
  for (const Workload& workload : options.workloads) {
    const bool is_layer = workload.op == Op::kLayer;
    for (const DType dtype : options.dtypes)
      RequireRunnable({workload, dtype}, backend);
    if (is_layer) add_parts(workload);
    for (const DType dtype : options.dtypes) {
      jobs.push_back(
          {{workload, dtype}, is_layer ? Overrides() : options.overrides});
    }
  }
  return jobs;
}

void RequireValid(const SweepOptions& options, const Backend& backend) {
  for (const PlannedJob& job : JobsOf(options, backend)) {
    // The usual values always leave a candidate.
    if (job.overrides.empty()) continue;
    const Space space(FamiliesOf(job, backend), job.overrides);
  }
}

SweepOutcome Sweep(const SweepOptions& options, Backend& backend,
                   const SweepObserver& observer,
                   const Continuity& continuity) {
  return Sweeping(options, backend, observer, continuity).Run();
}

}  // namespace attune::tuner
