#include "tuner/results_set.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "fmt/ranges.h"
#include "tuner/errors.h"
#include "tuner/findings.h"

namespace attune::tuner {
namespace {

namespace fs = std::filesystem;

std::set<Path> FilesUnder(const Path& folder) {
  std::set<Path> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == ".jsonl" && entry.is_regular_file())
      files.insert(entry.path());
  }
  return files;
}

void AddFile(const Path& file, ResultsSet& set) {
  if (IsPeersFile(file)) {
    set.peers_files.push_back(file);
    return;
  }
  set.files.push_back(file);
  std::ranges::move(ReadResults(file), std::back_inserter(set.runs));
  const Path beside = Path(file).replace_extension(kPeersSuffix);
  if (fs::exists(beside)) set.peers_files.push_back(beside);
}

// A copy of a file may have been taken while its sweep was still running.
void DropCopies(std::vector<RunResults>& runs) {
  const auto progress = [](const RunResults& results) {
    size_t records = results.winners.size() + results.jobs.size();
    for (const auto& [number, job] : results.jobs) records += job.trials.size();
    return records;
  };
  std::vector<RunResults> kept;
  for (RunResults& results : runs) {
    if (kept.empty() || kept.back().run.id != results.run.id ||
        kept.back().run.started != results.run.started ||
        ConditionsOf(kept.back().run) != ConditionsOf(results.run)) {
      kept.push_back(std::move(results));
    } else if (progress(results) > progress(kept.back())) {
      kept.back() = std::move(results);
    }
  }
  runs = std::move(kept);
}

// Removes the jobs that are not wanted. If that is all of them, the error tells
// what there was to choose from.
template <class NameOf, class Matches>
void Keep(std::vector<RunResults>& runs, std::string_view flag,
          const std::vector<std::string>& wanted, const NameOf& name_of,
          const Matches& matches) {
  if (wanted.empty()) return;
  std::set<std::string> present;
  std::set<std::string> unmatched(wanted.begin(), wanted.end());
  for (RunResults& results : runs) {
    const auto is_unwanted = [&](const Job& job) {
      const std::string& name =
          *present.emplace(name_of(results.run, job)).first;
      bool is_wanted = false;
      for (const std::string& pattern : wanted) {
        if (!matches(name, pattern)) continue;
        is_wanted = true;
        unmatched.erase(pattern);
      }
      return !is_wanted;
    };
    std::erase_if(results.winners, [&](const Winner& winner) {
      return is_unwanted(winner.job);
    });
    std::erase_if(results.jobs,
                  [&](const auto& job) { return is_unwanted(job.second.job); });
  }
  if (!unmatched.empty()) {
    throw InputError("{} {:?} matches none of: {}", flag, *unmatched.begin(),
                     fmt::join(present, "; "));
  }
}

void Apply(const Filter& filter, std::vector<RunResults>& runs) {
  Keep(
      runs, "--machine", filter.machines,
      [](const RunRecord& run, const Job&) { return NameOf(run.machine); },
      [](const std::string& name, const std::string& part) {
        return Slug(name).find(Slug(part)) != std::string::npos;
      });
  Keep(
      runs, "--name", filter.names,
      [](const RunRecord&, const Job& job) { return job.workload.name; },
      [](const std::string& name, const std::string& pattern) {
        return name == pattern ||
               fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
      });
  const auto names = NamesOf(ParseDTypeLists(filter.dtypes));
  const std::vector<std::string> dtypes(names.begin(), names.end());
  Keep(
      runs, "--kv-dtype", dtypes,
      [](const RunRecord&, const Job& job) { return InfoOf(job.dtype).name; },
      std::equal_to());
}

bool IsEmpty(const RunResults& results) {
  return results.jobs.empty() && results.winners.empty();
}

}  // namespace

ResultsSet ReadResultsSet(const std::vector<std::string>& paths,
                          const Filter& filter) {
  ResultsSet set;
  for (const Path path : paths) {
    const size_t before = set.runs.size();
    for (const Path& file :
         fs::is_directory(path) ? FilesUnder(path) : std::set{path}) {
      AddFile(file, set);
    }
    if (set.runs.size() == before && !IsPeersFile(path))
      throw InputError("{} holds no results", path.string());
  }
  SortByAge(set.runs);
  DropCopies(set.runs);
  Apply(filter, set.runs);
  std::erase_if(set.runs, IsEmpty);
  if (set.runs.empty())
    throw InputError("the results hold no winner and no trial");
  return set;
}

std::pair<std::vector<RunResults>, std::vector<RunResults>> ReadResultsPair(
    const std::string& first, const std::string& second, const Filter& filter) {
  std::vector<RunResults> a = ReadResultsSet({first}, {}).runs;
  std::vector<RunResults> b = ReadResultsSet({second}, {}).runs;
  const auto apply_to_both = [&](const Filter& part) {
    const ptrdiff_t split = std::ssize(a);
    std::ranges::move(b, std::back_inserter(a));
    Apply(part, a);
    std::move(a.begin() + split, a.end(), b.begin());
    a.resize(split);
  };
  apply_to_both({{}, filter.machines, {}});
  std::erase_if(a, IsEmpty);
  std::erase_if(b, IsEmpty);
  if (a.empty() || b.empty()) {
    throw InputError("--machine matches nothing in {}",
                     a.empty() ? first : second);
  }
  // A run that this empties stays, to show that its machine was swept.
  apply_to_both({filter.names, {}, filter.dtypes});
  return {std::move(a), std::move(b)};
}

void RequireExpendable(const Path& output, const ResultsSet& inputs) {
  const auto is_output = [&](const Path& input) {
    std::error_code absent;
    return fs::equivalent(input, output, absent);
  };
  if (std::ranges::any_of(inputs.files, is_output) ||
      std::ranges::any_of(inputs.peers_files, is_output)) {
    throw InputError("{} is an input, so it is left alone", output.string());
  }
  if (fs::is_regular_file(output) &&
      (fs::canonical(output).extension() == ".jsonl" || HoldsResults(output))) {
    throw InputError("{} holds results, so it is left alone", output.string());
  }
  RequireWritable(output);
}

}  // namespace attune::tuner
