// Strategies that choose which candidates to time next.

#ifndef ATTUNE_TUNER_SEARCH_H_
#define ATTUNE_TUNER_SEARCH_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "tuner/space.h"

namespace attune::tuner {

inline constexpr std::array<std::string_view, 4> kStrategies = {
    "model", "descent", "exhaustive", "random"};

// By candidate: its time relative to the others, or infinity if it failed.
using Costs = std::map<size_t, double>;

class Searcher {
 public:
  virtual ~Searcher() = default;

  // A few candidates that are not in `tried`, to be timed side by side. Empty
  // when none is left.
  virtual std::vector<size_t> Propose(const Costs& tried) = 0;
};

// `space` must outlive the searcher.
std::unique_ptr<Searcher> MakeSearcher(std::string_view strategy,
                                       const Space& space, uint64_t seed);

// The ids in `tried`, cheapest first.
std::vector<size_t> Ranking(const Costs& tried);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_SEARCH_H_
