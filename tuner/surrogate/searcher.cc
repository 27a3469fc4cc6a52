#include "tuner/surrogate/searcher.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "tuner/surrogate/family_search.h"

namespace attune::tuner {
namespace {

// A family that is twice as slow as the best gets a 32nd of its trials.
constexpr double kShareExponent = 5;
// The gap taken for a family that has only failed, and the most for any.
constexpr double kMaxGap = 3;

class ModelSearcher final : public Searcher {
 public:
  ModelSearcher(const Space& space, uint64_t seed) : space_(space) {
    searches_.reserve(space.starts().size());
    for (size_t family = 0; family < space.starts().size(); ++family) {
      searches_.emplace_back(space, family, seed + family);
    }
  }

  std::vector<size_t> Propose(const Costs& tried) override {
    std::vector<Progress> families(searches_.size());
    double best = std::numeric_limits<double>::infinity();
    auto next = tried.begin();
    for (size_t id = 0; id < space_.size(); ++id) {
      Progress& family = families[space_.FamilyOf(id)];
      if (next == tried.end() || next->first != id) {
        family.untried.push_back(id);
        continue;
      }
      const double cost = (next++)->second;
      family.tried.emplace_back(cost, id);
      family.best = std::min(family.best, cost);
      best = std::min(best, cost);
    }
    const auto turn =
        std::ranges::min_element(families, {}, [&](const Progress& family) {
          if (family.untried.empty())
            return std::numeric_limits<double>::infinity();
          // fmin passes over the NaN that comes when nothing has worked yet.
          const double gap = std::fmin(family.best / best, kMaxGap);
          return family.tried.size() * std::pow(gap, kShareExponent);
        });
    if (turn == families.end() || turn->untried.empty()) return {};
    return {searches_[turn - families.begin()].Propose(std::move(*turn))};
  }

 private:
  const Space& space_;
  std::vector<FamilySearch> searches_;
};

}  // namespace

std::unique_ptr<Searcher> MakeModelSearcher(const Space& space, uint64_t seed) {
  return std::make_unique<ModelSearcher>(space, seed);
}

}  // namespace attune::tuner
