#include "kernels/cpu/key_statistics.h"

#include <algorithm>
#include <cmath>

namespace attune::cpu {
namespace {

// More keys would hardly move the estimates.
constexpr int kMaxKeysSampled = 128;
constexpr float kMaxValueSampled = 1e30F;
constexpr float kMinSpread = 1e-30F;

// The median of the channels' distances, or zero if it is not typical. Outliers
// are few. If many channels dwarf it, the rest only stand still for now, as
// they do while one token repeats.
float TypicalDistance(const float* distances, int head_dim) {
  float sorted[kMaxHeadDim] = {};
  std::nth_element(sorted, sorted + head_dim / 2,
                   std::copy_n(distances, head_dim, sorted));
  const float median = sorted[head_dim / 2];
  const auto dwarfing = std::count_if(
      distances, distances + head_dim,
      [median](float distance) { return distance > 10 * median; });
  return dwarfing <= std::max(head_dim / 8, 4) ? median : 0;
}

// Only outliers are scaled, and not all the way down. Evening out the rest
// moves error into Q, and a channel that was steady over the first keys may
// move later. On real models that lost more than it gained.
float SpreadFor(float distance, float typical) {
  const float ratio = distance / typical;
  return typical >= kMinSpread && ratio > 3 ? ratio / 2 : 1;
}

}  // namespace

void FitStatistics(const HeadStatistics<float>& statistics, int head_dim,
                   int held, StridedRows<float> keys, int count) {
  for (int i = 0; i < std::min(count, kTileKeys - held); ++i) {
    std::copy_n(keys[i], head_dim,
                statistics.first_keys + (held + i) * statistics.stride);
  }
  const int samples = std::min(held + count, kMaxKeysSampled);
  const auto average = [&](float* result, const auto& term) {
    float sums[kMaxHeadDim];
    float terms[kMaxHeadDim];
    std::fill_n(sums, head_dim, 0);
    std::fill_n(terms, head_dim, 0);
    for (int64_t sample = 0; sample < samples; ++sample) {
      const int64_t i = sample * (held + count) / samples;
      const float* key = i < held
                             ? statistics.first_keys + i * statistics.stride
                             : keys[i - held];
      for (int d = 0; d < head_dim; ++d) {
        // NaN or an infinity must not spoil the rows that it is hidden from.
        const bool counts = std::abs(key[d]) < kMaxValueSampled;
        const float value = term(key[d], d);
        sums[d] += counts ? value : 0;
        terms[d] += counts ? 1 : 0;
      }
    }
    for (int d = 0; d < head_dim; ++d) {
      result[d] = sums[d] / std::max(terms[d], 1.0F);
    }
  };
  average(statistics.centre, [](float value, int /*d*/) { return value; });
  // The mean distance, which one odd key sways less than it would a variance.
  average(statistics.spread, [&](float value, int d) {
    return std::abs(value - statistics.centre[d]);
  });
  const float typical = TypicalDistance(statistics.spread, head_dim);
  for (int d = 0; d < head_dim; ++d) {
    statistics.spread[d] = SpreadFor(statistics.spread[d], typical);
    statistics.inverse_spread[d] = 1 / statistics.spread[d];
  }
}

bool AreUsable(KeyStatistics statistics, ptrdiff_t channels) {
  return statistics.centre && statistics.spread &&
         std::all_of(statistics.centre, statistics.centre + channels,
                     [](float centre) { return std::isfinite(centre); }) &&
         std::all_of(statistics.spread, statistics.spread + channels,
                     [](float spread) {
                       return spread >= kMinSpread && std::isfinite(spread);
                     });
}

void CopyStatistics(KeyStatistics given,
                    const HeadStatistics<float>& first_head) {
  for (ptrdiff_t i = 0; i < first_head.stride; ++i) {
    first_head.centre[i] = given.centre[i];
    first_head.spread[i] = given.spread[i];
    first_head.inverse_spread[i] = 1 / given.spread[i];
  }
}

}  // namespace attune::cpu
