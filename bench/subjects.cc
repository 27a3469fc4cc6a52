#include "bench/subjects.h"

#include <algorithm>
#include <filesystem>

#include "tuner/errors.h"
#include "tuner/results.h"
#include "tuner/workload_spec.h"

namespace attune::bench {
namespace {

using tuner::Job;
using tuner::Path;
using tuner::RunResults;

std::vector<Path> DefaultResultsFiles(const tuner::Machine& machine) {
  std::vector<Path> files;
  const Path folder = DefaultResultsPath(machine).parent_path();
  if (!std::filesystem::is_directory(folder)) return files;
  for (const Path& file : std::filesystem::directory_iterator(folder)) {
    if (tuner::IsResultsFile(file)) files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

// The job's subject, or the end.
auto Find(std::vector<Subject>& subjects, const Job& job) {
  const std::string spec = FormatWorkload(job.workload);
  return std::ranges::find_if(subjects, [&](const Subject& subject) {
    return subject.job.dtype == job.dtype &&
           FormatWorkload(subject.job.workload) == spec;
  });
}

std::vector<Subject> LatestWinners(const std::vector<Path>& files,
                                   const tuner::Machine& machine) {
  std::vector<RunResults> runs;
  for (const Path& file : files) {
    for (const RunResults& results : tuner::ReadResults(file)) {
      const tuner::Machine& swept = results.run.machine;
      if (swept.device == machine.device && swept.threads == machine.threads) {
        runs.push_back(results);
      }
    }
  }
  SortByAge(runs);
  std::vector<Subject> subjects;
  for (const RunResults& results : runs) {
    for (const tuner::Winner& winner : results.winners) {
      auto subject = Find(subjects, winner.job);
      if (subject == subjects.end()) subject = subjects.emplace(subject);
      *subject = {winner.job, winner.candidate};
    }
  }
  return subjects;
}

}  // namespace

std::vector<Subject> ChooseSubjects(const tuner::Arguments& arguments,
                                    const tuner::Backend& backend) {
  const tuner::Machine machine = backend.Describe();
  const std::vector<DType> dtypes =
      ParseDTypes(arguments.kv_dtypes, backend, backend.Offers().dtypes_swept);
  const std::vector<Path> named(arguments.paths.begin(), arguments.paths.end());
  std::vector<Subject> winners = LatestWinners(
      named.empty() ? DefaultResultsFiles(machine) : named, machine);
  std::erase_if(winners, [&](const Subject& subject) {
    return !arguments.kv_dtypes.empty() &&
           std::ranges::count(dtypes, subject.job.dtype) == 0;
  });
  if (winners.empty() && !named.empty()) {
    throw tuner::InputError(
        "the results hold no winner in these dtypes for {} with {} threads",
        machine.device, machine.threads);
  }
  const std::vector<tuner::Workload> workloads = WorkloadsOf(arguments);
  if (arguments.selection.empty() && !winners.empty()) return winners;

  std::vector<Subject> subjects;
  for (const tuner::Workload& workload : workloads) {
    for (const DType dtype : dtypes) {
      const Job job{workload, dtype};
      const auto winner = Find(winners, job);
      subjects.push_back(
          {job, winner == winners.end() ? std::nullopt : winner->tuned});
    }
  }
  return subjects;
}

}  // namespace attune::bench
