#include "tuner/surrogate/family_search.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tuner/search.h"

namespace attune::tuner {
namespace {

// With no start, the first proposals are random.
constexpr size_t kRandomOpening = 10;
// A given start is usually close to the best, so the first proposals move one
// axis of the leader, to one of the nearest values.
constexpr size_t kLocalOpening = 20;
constexpr size_t kOpeningReach = 2;
// These bound the time that a proposal takes.
constexpr size_t kMaxObservations = 96;
constexpr size_t kSurveySize = 512;
constexpr size_t kSurveyReach = 16;
constexpr size_t kRunnersUp = 64;
// The slowest candidates beyond this share are all as bad as a failure.
constexpr double kRankedShare = 2.0 / 3;

double ExpectedImprovement(const Prediction& prediction, double best) {
  const double z = (best - prediction.mean) / prediction.deviation;
  const double below = std::erfc(-z / std::numbers::sqrt2) / 2;
  const double density = std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
  return prediction.deviation * (z * below + density);
}

void KeepUntried(const std::vector<size_t>& untried, std::vector<size_t>& ids) {
  std::erase_if(
      ids, [&](size_t id) { return !std::ranges::binary_search(untried, id); });
}

}  // namespace

FamilySearch::FamilySearch(const Space& space, size_t family, uint64_t seed)
    : space_(space), features_(space, family), random_(seed) {}

size_t FamilySearch::Propose(Progress progress) {
  auto& [tried, untried, best] = progress;
  const size_t turn = proposals_++;
  if (turn == 0) has_start_ = std::isfinite(best);
  if (!std::isfinite(best) || (!has_start_ && turn < kRandomOpening)) {
    return untried[random_() % untried.size()];
  }
  KeepMostTelling(tried);
  const Observations seen = Observe(tried);
  const size_t leader = tried.front().second;
  if (has_start_ && turn < kLocalOpening) {
    const std::vector<size_t> near = Neighbours(leader, kOpeningReach, untried);
    if (!near.empty()) return MostPromising(seen, near).front();
  }
  runners_up_ = MostPromising(seen, Survey(leader, untried));
  return runners_up_.front();
}

// The model's cost is cubic, so it sees only the cheapest candidates and a
// sample of the others. They come out in order of cost.
void FamilySearch::KeepMostTelling(std::vector<CostAndId>& tried) {
  if (tried.size() > kMaxObservations) {
    const size_t cheapest = kMaxObservations / 2;
    std::ranges::nth_element(tried, tried.begin() + cheapest);
    for (size_t i = cheapest; i < kMaxObservations; ++i) {
      std::swap(tried[i], tried[i + random_() % (tried.size() - i)]);
    }
    tried.resize(kMaxObservations);
  }
  std::ranges::sort(tried);
}

// Ranks from -1 up to 0 stand for the costs. Then neither an outlier nor the
// scale matters, and the unknown is expected to be poor.
Observations FamilySearch::Observe(const std::vector<CostAndId>& ranked) const {
  const auto cheaper_than = [&](double cost) -> double {
    return std::ranges::lower_bound(ranked, cost, {}, &CostAndId::first) -
           ranked.begin();
  };
  const double worked = cheaper_than(std::numeric_limits<double>::infinity());
  std::vector<size_t> ids;
  std::vector<float> values;
  for (const auto& [cost, id] : ranked) {
    ids.push_back(id);
    values.push_back(
        std::min(cheaper_than(cost) / (kRankedShare * worked) - 1, 0.0));
  }
  return {features_.Of(ids), values};
}

std::vector<size_t> FamilySearch::Neighbours(
    size_t id, size_t per_axis, const std::vector<size_t>& untried) const {
  std::vector<size_t> ids;
  for (const std::vector<size_t>& line : space_.Lines(id)) {
    ids.insert(ids.end(), line.begin(),
               line.begin() + std::min(line.size(), per_axis));
  }
  KeepUntried(untried, ids);
  return ids;
}

// A sample keeps the cost the same in any space. With the leader's neighbours
// and the last sample's best, it seldom misses the most promising of all.
std::vector<size_t> FamilySearch::Survey(size_t leader,
                                         const std::vector<size_t>& untried) {
  if (untried.size() <= kSurveySize) return untried;
  std::vector<size_t> ids = Neighbours(leader, kSurveyReach, untried);
  KeepUntried(untried, runners_up_);
  ids.insert(ids.end(), runners_up_.begin(), runners_up_.end());
  while (ids.size() < kSurveySize)
    ids.push_back(untried[random_() % untried.size()]);
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

std::vector<size_t> FamilySearch::MostPromising(
    const Observations& seen, const std::vector<size_t>& ids) const {
  const std::vector<Prediction> predictions = Predict(seen, features_.Of(ids));
  Costs losses;
  for (size_t i = 0; i < ids.size(); ++i) {
    losses[ids[i]] = -ExpectedImprovement(predictions[i], seen.values.front());
  }
  std::vector<size_t> ranking = Ranking(losses);
  ranking.resize(std::min(ranking.size(), kRunnersUp));
  return ranking;
}

}  // namespace attune::tuner
