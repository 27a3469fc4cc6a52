#include "tuner/history.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

namespace attune::tuner {
namespace {

constexpr size_t kHints = 3;

// In doublings. The rows and the head size decide most about the tiles.
double Distance(const Job& a, const Job& b) {
  if (a.workload.op != b.workload.op) return INFINITY;
  if (a.workload.IsProduct()) {
    return std::abs(std::log2(1.0 * a.product().tokens / b.product().tokens)) +
           std::abs(std::log2(WorkOf(a).bytes / WorkOf(b).bytes)) / 2;
  }
  const auto apart = [&](const auto& size) {
    return std::abs(std::log2(1.0 * size(a.problem()) / size(b.problem())));
  };
  return 2 * apart([](const Problem& p) {
           return std::min(Longest(p, &Sequence::q_len) * p.GroupSize(), 1024);
         }) +
         3 * apart([](const Problem& p) { return p.head_dim + p.ValueDim(); }) +
         apart([](const Problem& p) { return BytesPerValue(p.kv_dtype); }) +
         apart([](const Problem& p) { return WorkOf(p).bytes + 1; }) / 2;
}

}  // namespace

History::History(std::vector<RunResults> runs, RunRecord run, bool fresh)
    : run_(std::move(run)) {
  SortByAge(runs);
  // A clock may have been set back.
  std::ranges::stable_partition(
      runs, [&](const RunResults& r) { return r.run.id != run_.id; });
  const std::string conditions = ConditionsOf(run_);
  for (RunResults& results : runs) {
    if (fresh && results.run.id != run_.id) continue;
    if (results.run.machine.device == run_.machine.device) {
      hints_.insert(hints_.end(), results.winners.begin(),
                    results.winners.end());
    }
    if (results.run.id == run_.id || ConditionsOf(results.run) == conditions) {
      comparable_.push_back(std::move(results));
    }
  }
  if (!comparable_.empty() && comparable_.back().run.id == run_.id) {
    own_ = &comparable_.back();
  }
}

std::optional<Winner> History::FinishedWinner(const Job& job) const {
  for (const RunResults& results : std::views::reverse(comparable_)) {
    if (results.run.request != run_.request) continue;
    for (Winner winner : results.winners) {
      if (winner.job.workload.name != job.workload.name ||
          !IsSame(winner.job, job))
        continue;
      winner.job = job;
      if (&results != own_) {
        if (winner.reused_from.empty()) winner.reused_from = results.run.id;
        winner.reused = winner.candidates;
        winner.kernel_seconds = 0;
      }
      return winner;
    }
  }
  return {};
}

bool History::IsOwn(const Winner& winner) const {
  return own_ && std::ranges::any_of(own_->winners, [&](const Winner& own) {
           return own.job.workload.name == winner.job.workload.name &&
                  IsSame(own.job, winner.job);
         });
}

History::Trials History::TrialsOf(const Job& job) const {
  Trials trials;
  std::map<std::string, size_t> places;
  for (const RunResults& results : comparable_) {
    for (const JobTrials& recorded : std::views::values(results.jobs)) {
      if (!IsSame(recorded.job, job)) continue;
      for (const TrialRecord& trial : recorded.trials) {
        const auto [place, is_new] =
            places.emplace(ToString(trial.candidate), places.size());
        if (is_new) trials.latest.emplace_back();
        trials.latest[place->second] = trial;
        if (&results == own_)
          trials.last_heat = std::max(trials.last_heat, trial.heat);
      }
    }
    if (&results != own_) trials.from_earlier_sweeps = places.size();
  }
  return trials;
}

std::vector<Candidate> History::HintsFor(const Job& job) const {
  std::multimap<double, const Candidate*> by_distance;
  for (const Winner& winner : std::views::reverse(hints_)) {
    by_distance.emplace(Distance(winner.job, job), &winner.candidate);
  }
  std::vector<Candidate> candidates;
  for (const auto& [distance, candidate] : by_distance) {
    if (candidates.size() == kHints || distance > 6) break;
    if (std::ranges::count(candidates, *candidate) == 0)
      candidates.push_back(*candidate);
  }
  return candidates;
}

}  // namespace attune::tuner
