#include "tuner/search.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "fmt/ranges.h"
#include "tuner/errors.h"
#include "tuner/surrogate/searcher.h"

namespace attune::tuner {
namespace {

constexpr size_t kBatchSize = 4;

class InOrder final : public Searcher {
 public:
  explicit InOrder(size_t size) : order_(size) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  void Shuffle(uint64_t seed) {
    std::ranges::shuffle(order_, std::mt19937_64(seed));
  }

  std::vector<size_t> Propose(const Costs& tried) override {
    std::vector<size_t> batch;
    for (; next_ < order_.size() && batch.size() < kBatchSize; ++next_) {
      if (!tried.contains(order_[next_])) batch.push_back(order_[next_]);
    }
    return batch;
  }

 private:
  std::vector<size_t> order_;
  size_t next_ = 0;
};

// Varies one axis of the best candidate at a time. Once all its neighbours are
// known it goes on from the next best, which leads out of local minima.
class Descent final : public Searcher {
 public:
  explicit Descent(const Space& space) : space_(space), rest_(space.size()) {}

  std::vector<size_t> Propose(const Costs& tried) override {
    for (const size_t id : Ranking(tried)) {
      if (explored_.contains(id)) continue;
      std::vector<std::vector<size_t>> lines = space_.Lines(id);
      for (size_t i = 0; i < lines.size(); ++i) {
        std::vector<size_t>& line = lines[turn_++ % lines.size()];
        std::erase_if(line, [&](size_t id) { return tried.contains(id); });
        line.resize(std::min(line.size(), kBatchSize));
        if (!line.empty()) return line;
      }
      explored_.insert(id);
    }
    return rest_.Propose(tried);
  }

 private:
  const Space& space_;
  std::set<size_t> explored_;
  size_t turn_ = 0;
  InOrder rest_;  // Invalid settings can cut some candidates off.
};

}  // namespace

std::unique_ptr<Searcher> MakeSearcher(std::string_view strategy,
                                       const Space& space, uint64_t seed) {
  if (std::ranges::count(kStrategies, strategy) == 0) {
    throw InputError("unknown strategy {:?}; the strategies are {}", strategy,
                     fmt::join(kStrategies, ", "));
  }
  if (strategy == "model") return MakeModelSearcher(space, seed);
  if (strategy == "descent") return std::make_unique<Descent>(space);
  auto searcher = std::make_unique<InOrder>(space.size());
  if (strategy == "random") searcher->Shuffle(seed);
  return searcher;
}

std::vector<size_t> Ranking(const Costs& tried) {
  std::vector<std::pair<size_t, double>> sorted(tried.begin(), tried.end());
  std::ranges::stable_sort(sorted, {}, &std::pair<size_t, double>::second);
  std::vector<size_t> ids(sorted.size());
  std::ranges::transform(sorted, ids.begin(),
                         &std::pair<size_t, double>::first);
  return ids;
}

}  // namespace attune::tuner
