#include "tuner/surrogate/features.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>
#include <utility>

namespace attune::tuner {
namespace {

std::vector<float> Identities(const std::vector<Value>& values) {
  std::vector<float> identities(values.size());
  std::iota(identities.begin(), identities.end(), 0.0F);
  return identities;
}

std::vector<double> SortedNumbers(const std::vector<Value>& values) {
  std::vector<double> numbers;
  for (const Value& value : values) {
    if (const auto number = AsNumber(value)) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

// From 0 to 1. Ranks suit an axis whether its steps add or multiply.
std::vector<float> Ranks(const std::vector<Value>& values,
                         const std::vector<double>& numbers) {
  constexpr float kNoNumber = -1;
  std::vector<float> ranks;
  for (const Value& value : values) {
    const std::optional<double> number = AsNumber(value);
    const double below =
        std::ranges::lower_bound(numbers, number.value_or(0)) - numbers.begin();
    ranks.push_back(number ? below / (numbers.size() - 1) : kNoNumber);
  }
  return ranks;
}

// Vectors, warps and cache sets come in powers of two, so such sizes often
// behave more like each other than like their neighbours.
std::vector<float> PowersOfTwo(const std::vector<Value>& values) {
  std::vector<float> flags;
  for (const Value& value : values) {
    int exponent = 0;
    flags.push_back(std::frexp(AsNumber(value).value_or(0), &exponent) == 0.5);
  }
  return flags;
}

}  // namespace

Features::Features(const Space& space, size_t family) : space_(space) {
  const std::vector<Axis>& axes = space.AxesOf(family);
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const std::vector<Value>& values = axes[axis].values;
    AddUnlessConstant(axis, Identities(values));
    const std::vector<double> numbers = SortedNumbers(values);
    if (numbers.size() <= 2) continue;
    AddUnlessConstant(axis, Ranks(values, numbers));
    AddUnlessConstant(axis, PowersOfTwo(values));
  }
}

void Features::AddUnlessConstant(size_t axis, std::vector<float> by_value) {
  if (std::ranges::adjacent_find(by_value, std::not_equal_to()) !=
      by_value.end()) {
    features_.push_back({axis, std::move(by_value)});
  }
}

FeatureColumns Features::Of(std::span<const size_t> ids) const {
  FeatureColumns columns(size(), std::vector<float>(ids.size()));
  for (size_t row = 0; row < ids.size(); ++row) {
    const Point& point = space_.PointOf(ids[row]);
    for (size_t i = 0; i < size(); ++i) {
      columns[i][row] = features_[i].by_value[point[features_[i].axis]];
    }
  }
  return columns;
}

}  // namespace attune::tuner
