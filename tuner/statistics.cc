#include "tuner/statistics.h"

#include <algorithm>
#include <cmath>

namespace attune::tuner {

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values.at((values.size() - 1) / 2) + values[values.size() / 2]) / 2;
}

double GeometricMean(std::span<const double> values) {
  double logs = 0;
  for (const double value : values) logs += std::log(value);
  return std::exp(logs / values.size());
}

std::vector<double> Ratios(std::span<const double> a,
                           std::span<const double> b) {
  std::vector<double> ratios(std::min(a.size(), b.size()));
  for (size_t i = 0; i < ratios.size(); ++i) ratios[i] = a[i] / b[i];
  return ratios;
}

double MedianRatio(std::span<const double> a, std::span<const double> b) {
  return Median(Ratios(a, b));
}

Interval MedianInterval(std::vector<double> values) {
  std::ranges::sort(values);
  const size_t count = values.size();
  // The chance that exactly `below` values fall below the true median.
  const auto chance = [n = static_cast<double>(count)](double below) {
    return std::exp(std::lgamma(n + 1) - std::lgamma(below + 1) -
                    std::lgamma(n - below + 1) - n * std::log(2));
  };
  size_t cut = 0;
  double tail = chance(0);
  while (tail + chance(cut + 1) <= 0.025) tail += chance(++cut);
  return {values.at(cut), values.at(count - 1 - cut), 1 - 2 * tail};
}

}  // namespace attune::tuner
