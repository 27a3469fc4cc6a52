// Chooses the next candidate within one family, by expected improvement.

#ifndef ATTUNE_TUNER_SURROGATE_FAMILY_SEARCH_H_
#define ATTUNE_TUNER_SURROGATE_FAMILY_SEARCH_H_

#include <cstddef>
#include <cstdint>
#include <limits>
#include <random>
#include <utility>
#include <vector>

#include "tuner/space.h"
#include "tuner/surrogate/features.h"
#include "tuner/surrogate/gaussian_process.h"

namespace attune::tuner {

using CostAndId = std::pair<double, size_t>;

// How far the search of one family has come.
struct Progress {
  std::vector<CostAndId> tried;
  std::vector<size_t> untried;  // In order.
  double best = std::numeric_limits<double>::infinity();
};

class FamilySearch {
 public:
  FamilySearch(const Space& space, size_t family, uint64_t seed);

  // Something must be untried.
  size_t Propose(Progress progress);

 private:
  void KeepMostTelling(std::vector<CostAndId>& tried);
  Observations Observe(const std::vector<CostAndId>& ranked) const;
  std::vector<size_t> Neighbours(size_t id, size_t per_axis,
                                 const std::vector<size_t>& untried) const;
  std::vector<size_t> Survey(size_t leader, const std::vector<size_t>& untried);
  // The best few of `ids`, in order.
  std::vector<size_t> MostPromising(const Observations& seen,
                                    const std::vector<size_t>& ids) const;

  const Space& space_;
  Features features_;
  std::mt19937_64 random_;
  size_t proposals_ = 0;
  bool has_start_ = false;  // Someone else's choice worked before the first.
  std::vector<size_t> runners_up_;  // Of the last survey.
};

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_SURROGATE_FAMILY_SEARCH_H_
