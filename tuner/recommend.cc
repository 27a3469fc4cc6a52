#include "tuner/recommend.h"

#include <algorithm>
#include <vector>

namespace attune::tuner {

const Winner* FastestWithin(std::span<const Winner* const> by_dtype,
                            double max_error) {
  constexpr double kDrift = 1.03;
  std::vector<const Winner*> allowed(by_dtype.begin(), by_dtype.end());
  std::erase_if(allowed, [&](const Winner* winner) {
    return !(winner->error <= max_error);
  });
  if (allowed.empty()) return nullptr;
  const double fastest =
      std::ranges::min(allowed, {}, &Winner::time_ms)->time_ms;
  std::erase_if(allowed, [&](const Winner* winner) {
    return winner->time_ms > kDrift * fastest;
  });
  return std::ranges::min(allowed, {}, &Winner::error);
}

}  // namespace attune::tuner
