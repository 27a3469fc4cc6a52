#include "tuner/cli/compare_command.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <list>
#include <map>
#include <set>

#include "tuner/cli/compare_output.h"
#include "tuner/compare/checkout.h"
#include "tuner/compare/recorded.h"
#include "tuner/compare/worker.h"
#include "tuner/findings.h"
#include "tuner/printable.h"
#include "tuner/results_set.h"
#include "tuner/workload_spec.h"

namespace attune::tuner {
namespace {

namespace fs = std::filesystem;
using compare::Comparison;
using compare::Program;
using compare::Revision;

constexpr int kBisectSkip = 125;
constexpr double kSecondsPerJob = 5;
constexpr double kLeastSeconds = 60;

void Say(const std::string& message) {
  fmt::println(stderr, "{}", Printable(message));
}

compare::Policy PolicyOf(const CompareArguments& own) {
  std::string_view text = own.threshold;
  if (text.ends_with('%')) text.remove_suffix(1);
  const double percent = ParseNumber<double>(text).value_or(-1);
  if (!(percent >= 0 && percent <= 1e6)) {
    throw InputError("--threshold takes a percentage such as 3 or 3%, not {:?}",
                     own.threshold);
  }
  return {percent / 100, own.fail_on_unclear, own.allow_stale,
          own.across_machines};
}

bool IsProgram(const Path& path) {
  return fs::is_regular_file(path) && access(path.c_str(), X_OK) == 0 &&
         !IsResultsFile(path) && !HoldsResults(path);
}

// A flag that would be ignored is more likely a misunderstanding.
void Forbid(std::initializer_list<std::pair<const char*, bool>> flags,
            std::string_view sides) {
  for (const auto& [flag, is_given] : flags) {
    if (is_given) throw InputError("{} does not apply to {}", flag, sides);
  }
}

class Command {
 public:
  Command(const Arguments& arguments, const CompareArguments& own)
      : arguments_(arguments), own_(own), policy_(PolicyOf(own)) {}

  int Run() const {
    const std::vector<std::string>& sides = arguments_.paths;
    if (sides.size() > 2)
      throw InputError("compare takes two sides, not {}", sides.size());
    if (arguments_.json && own_.format == "markdown")
      throw InputError("choose either --json or --format markdown");
    if (sides.size() == 2 && fs::exists(sides[0]) && fs::exists(sides[1])) {
      Forbid({{"--build", !own_.build.empty()},
              {"--program", !own_.program.empty()}},
             "files");
      if (IsProgram(sides[0]) != IsProgram(sides[1])) {
        throw InputError("only {} is a program, and the sides must be alike",
                         sides[IsProgram(sides[0]) ? 0 : 1]);
      }
      return Report(IsProgram(sides[0]) ? OfPrograms() : OfResults());
    }
    try {
      return Report(OfRevisions());
    } catch (const compare::Untestable& error) {
      Say(fmt::format("attune: {}", error.what()));
      return kBisectSkip;
    }
  }

 private:
  int Report(const Comparison& comparison) const {
    const auto is_skipped = [](const compare::Row& row) {
      return row.change == compare::Change::kSkipped;
    };
    if (std::ranges::all_of(comparison.rows, is_skipped)) {
      throw InputError(
          "there is nothing to compare: {}",
          comparison.rows.empty() ? "no workload" : comparison.rows[0].note);
    }
    PrintComparison(comparison, policy_,
                    arguments_.json ? "json" : own_.format);
    return std::ranges::any_of(comparison.rows, [&](const compare::Row& row) {
      return policy_.Fails(row);
    });
  }

  Comparison OfResults() const {
    Forbid({{"a workload flag (use --name)",
             !arguments_.selection.empty() || arguments_.serving != Serving()},
            {"--results", !own_.results.empty()},
            {"--budget", arguments_.budget.has_value()},
            {"--sweep-budget", own_.sweep_budget.has_value()},
            {"--threads (use --machine)", arguments_.threads != 0},
            {"--backend (use --machine)", arguments_.backend != "cpu"}},
           "results files");
    Comparison comparison{arguments_.paths[0], arguments_.paths[1]};
    const Filter filter = FilterOf(arguments_);
    const auto [before, after] =
        ReadResultsPair(comparison.before, comparison.after, filter);
    CompareRecorded(before, after, policy_, comparison);
    return comparison;
  }

  Comparison OfPrograms() const {
    const Request request = RequestOfBuilds();
    const std::vector<std::string>& paths = arguments_.paths;
    const Program before(paths[0], paths[0], request.options);
    const Program after(paths[1], paths[1], request.options);
    return OfBuilds(before, after, request, "results");
  }

  Comparison OfRevisions() const {
    const std::vector<Revision> revisions = Revisions();
    const Request request = RequestOfBuilds();
    const compare::Recipe recipe = RecipeFor(revisions[0].repository);
    // Locked in one order, so that two comparisons cannot wait for each other.
    std::map<Revision, Path> folders = {{revisions[0], {}}, {revisions[1], {}}};
    std::list<compare::Checkout> checkouts;
    for (auto& [revision, folder] : folders) {
      folder =
          checkouts.emplace_back(revision, recipe, request.options.cache, Say)
              .folder();
    }
    const auto program = [&](const Revision& revision) {
      return Program(revision.name, folders[revision] / recipe.program,
                     request.options);
    };
    return OfBuilds(program(revisions[0]), program(revisions[1]), request,
                    folders[revisions[0]] / "results");
  }

  std::vector<Revision> Revisions() const {
    std::vector<Revision> revisions;
    std::optional<std::string> path;
    for (const std::string& name : arguments_.paths) {
      if (const auto revision = compare::FindRevision(name)) {
        revisions.push_back(*revision);
      } else if (fs::exists(name)) {
        path = name;
      } else {
        throw InputError("{:?} is neither a file nor a git revision here",
                         name);
      }
    }
    if (path) throw InputError("{} needs another file to compare with", *path);
    if (revisions.size() == 1)
      revisions.push_back(compare::WorkingTreeOf(revisions[0].repository));
    return revisions;
  }

  compare::Recipe RecipeFor(const Path& repository) const {
    if (own_.build.empty() != own_.program.empty())
      throw InputError("--build and --program need each other");
    if (Path(own_.program).is_absolute())
      throw InputError("--program is a path within the checkout");
    if (!own_.build.empty()) return {own_.build, own_.program};
    if (!fs::exists(repository / "scripts" / "toolchain.sh")) {
      throw InputError(
          "{} is not Attune's repository, so give --build and --program",
          repository.string());
    }
    return {"", "build/attune"};
  }

  // All that can be found wrong before anything is built.
  struct Request {
    compare::ProgramOptions options;
    std::vector<Workload> workloads = {};
    std::vector<DType> dtypes = {};
    std::vector<RunResults> given = {};
  };

  Request RequestOfBuilds() const {
    Forbid({{"--name", !arguments_.names.empty()},
            {"--machine", !arguments_.machines.empty()}},
           "programs and revisions");
    RequireSeconds("--budget", arguments_.budget);
    RequireSeconds("--sweep-budget", own_.sweep_budget);
    RequireSeconds("--trial-timeout", arguments_.trial_timeout);
    Request request{
        {.backend_flags = {"--backend", arguments_.backend, "--device",
                           std::to_string(arguments_.device)},
         .cache = CacheFolder(),
         .timeout = arguments_.trial_timeout}};
    compare::ProgramOptions& options = request.options;
    options.sweep_seconds = own_.sweep_budget.value_or(options.sweep_seconds);
    if (arguments_.threads != 0) {
      options.backend_flags.push_back(
          fmt::format("--threads={}", arguments_.threads));
    }
    request.workloads = WorkloadsOf(arguments_);
    request.dtypes = ParseDTypeLists(arguments_.kv_dtypes);
    if (!own_.results.empty())
      request.given = ReadResultsSet(own_.results, {}).runs;
    return request;
  }

  Path CacheFolder() const {
    return own_.cache.empty() ? UserCacheFolder() / "compare"
                              : fs::absolute(own_.cache);
  }

  // With --results and no workload flag, all that has a winner there.
  std::vector<Job> Jobs(const Request& request, const Program& before) const {
    std::vector<Job> jobs;
    std::set<std::pair<std::string, DType>> seen;
    const auto add = [&](const Job& job) {
      if (seen.emplace(IdentityOf(job.workload), job.dtype).second)
        jobs.push_back(job);
    };
    for (const RunResults& results : request.given) {
      if (NameOf(results.run.machine) != before.machine()) continue;
      for (const Winner& winner : results.winners) {
        if (winner.job.workload.data.empty() &&
            (request.dtypes.empty() ||
             std::ranges::count(request.dtypes, winner.job.dtype) > 0)) {
          add(winner.job);
        }
      }
    }
    if (!request.given.empty() && jobs.empty()) {
      throw InputError("--results holds no winner in these dtypes for {}",
                       before.machine());
    }
    if (!jobs.empty() && arguments_.selection.empty()) return jobs;
    jobs.clear();
    seen.clear();
    for (const Workload& workload : request.workloads) {
      for (const DType dtype :
           request.dtypes.empty() ? before.usual_dtypes() : request.dtypes) {
        add({workload, dtype});
      }
    }
    return jobs;
  }

  Comparison OfBuilds(const Program& before, const Program& after,
                      const Request& request, const Path& usual_results) const {
    if (before.machine() != after.machine() && !policy_.across_machines) {
      throw InputError(
          "the builds run on {} and on {}; give --threads or --across-machines",
          before.machine(), after.machine());
    }
    std::vector<RunResults> recorded = request.given;
    try {
      if (recorded.empty() && fs::is_directory(usual_results))
        recorded = ReadResultsSet({usual_results}, {}).runs;
    } catch (const InputError& error) {
      // Nobody named that folder, and it may be for something else.
      Say(fmt::format("Using no recorded winners: {}", error.what()));
    }
    const std::vector<Job> jobs = Jobs(request, before);
    const double seconds = arguments_.budget.value_or(
        std::max(kLeastSeconds, kSecondsPerJob * jobs.size()));
    Say(fmt::format("Timing both builds in turn, for at most {:g} s", seconds));
    return {before.name(), after.name(),
            compare::CompareBuilds({before, after, jobs, std::move(recorded),
                                    policy_, seconds, Say})};
  }

  const Arguments& arguments_;
  const CompareArguments& own_;
  compare::Policy policy_;
};

}  // namespace

int CompareCommand(const Arguments& arguments, const CompareArguments& own) {
  return Command(arguments, own).Run();
}

int WorkerCommand(const Arguments& arguments) {
  compare::Serve([&] { return OpenBackend(arguments); },
                 [&] { return BuildOf(arguments); });
  return 0;
}

}  // namespace attune::tuner
