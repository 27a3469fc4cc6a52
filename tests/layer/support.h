// Random values, and comparisons with the oracle.

#ifndef ATTUNE_TESTS_LAYER_SUPPORT_H_
#define ATTUNE_TESTS_LAYER_SUPPORT_H_

#include <cmath>
#include <random>
#include <span>
#include <vector>

#include "attune/layer_oracle.h"
#include "gtest/gtest.h"

#define ASSERT_OK(call)                           \
  do {                                            \
    const attune::Status status = (call);         \
    ASSERT_TRUE(status.ok()) << status.message(); \
  } while (false)

namespace attune::test {

using Floats = std::vector<float>;

class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  int Between(int low, int high) {
    return std::uniform_int_distribution(low, high)(engine_);
  }
  bool OneIn(int count) { return Between(1, count) == 1; }
  template <class Range>
  auto OneOf(const Range& range) {
    return range[Between(0, static_cast<int>(range.size()) - 1)];
  }
  Floats Normal(size_t count, double deviation = 1) {
    std::normal_distribution<float> normal(0, deviation);
    Floats values(count);
    for (float& value : values) value = normal(engine_);
    return values;
  }

 private:
  std::mt19937 engine_;
};

// Cuts `values` to what bf16 holds, and returns them as that.
inline std::vector<BFloat16> CutToBFloat16(Floats& values) {
  std::vector<BFloat16> halves;
  for (float& value : values) {
    halves.push_back(
        {static_cast<uint16_t>(std::bit_cast<uint32_t>(value) >> 16)});
    value = halves.back().ToFloat();
  }
  return halves;
}

inline Floats Widened(std::span<const BFloat16> halves) {
  Floats values;
  for (const BFloat16 half : halves) values.push_back(half.ToFloat());
  return values;
}

// Whether each |got - want| <= absolute + relative * |want|.
inline testing::AssertionResult IsNear(std::span<const float> got,
                                       const oracle::Values& want,
                                       double absolute, double relative) {
  if (got.size() != want.size())
    return testing::AssertionFailure() << "the sizes differ";
  for (size_t i = 0; i < got.size(); ++i) {
    if (std::abs(got[i] - want[i]) <= absolute + relative * std::abs(want[i]))
      continue;
    return testing::AssertionFailure() << got[i] << " is not " << want[i]
                                       << " at " << i << " of " << got.size();
  }
  return testing::AssertionSuccess();
}

inline double RelativeError(std::span<const float> got,
                            const oracle::Values& want) {
  const oracle::Values difference =
      oracle::AddScaled(oracle::ValuesOf(got), want, -1);
  return std::sqrt(oracle::Dot(difference, difference) /
                   oracle::Dot(want, want));
}

inline testing::AssertionResult Fails(Status status, std::string_view cause) {
  if (std::string_view(status.message()).contains(cause))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << status.message();
}

}  // namespace attune::test

#endif  // ATTUNE_TESTS_LAYER_SUPPORT_H_
