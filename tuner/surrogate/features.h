// Candidates as the numbers that the model compares.

#ifndef ATTUNE_TUNER_SURROGATE_FEATURES_H_
#define ATTUNE_TUNER_SURROGATE_FEATURES_H_

#include <cstddef>
#include <span>
#include <vector>

#include "tuner/space.h"

namespace attune::tuner {

// For each feature, its value in each of some candidates. Values that differ by
// 1 or more are unrelated.
using FeatureColumns = std::vector<std::vector<float>>;

// Describes the members of one family. An axis gives which value it has, and if
// it has many numbers, also their rank and whether they are powers of two.
class Features {
 public:
  Features(const Space& space, size_t family);

  size_t size() const { return features_.size(); }
  FeatureColumns Of(std::span<const size_t> ids) const;

 private:
  struct Feature {
    size_t axis;
    std::vector<float> by_value;
  };

  void AddUnlessConstant(size_t axis, std::vector<float> by_value);

  const Space& space_;
  std::vector<Feature> features_;
};

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_SURROGATE_FEATURES_H_
