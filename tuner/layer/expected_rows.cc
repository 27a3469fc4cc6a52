#include "tuner/layer/expected_rows.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <set>
#include <utility>

#include "tuner/errors.h"
#include "tuner/row_error.h"

namespace attune::tuner::layer {

std::vector<int> SampleOf(int count, int wanted, uint64_t seed) {
  std::set<int> chosen = {0, count - 1};
  std::mt19937_64 random(seed);
  for (int i = 0; std::ssize(chosen) < std::min(wanted, count); ++i) {
    chosen.insert(wanted >= count ? i : static_cast<int>(random() % count));
  }
  return {chosen.begin(), chosen.end()};
}

void ExpectedRows::Add(int token, std::vector<int> columns,
                       std::vector<double> values, double typical) {
  const double least_norm =
      std::ssize(values) < kFewTerms ? typical * std::sqrt(values.size()) : 0;
  rows_.emplace_back(token, std::move(columns), std::move(values), least_norm);
}

Verdict ExpectedRows::Check(Trial& trial, Matrix<float> out,
                            double bound) const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::span all(out.data, out.Row(out.rows));
  std::ranges::fill(all, std::numeric_limits<float>::quiet_NaN());
  try {
    trial.Run();
  } catch (const KernelError& error) {
    return {kInfinity, error.what()};
  }
  if (std::ranges::count_if(all, [](float x) { return std::isfinite(x); }) !=
      std::ssize(all)) {
    return {kInfinity, "an unwritten or infinite output"};
  }
  RelativeError total;
  std::vector<float> got;
  for (const Row& row : rows_) {
    got.clear();
    for (const int column : row.columns)
      got.push_back(out.Row(row.token)[column]);
    RelativeError error(got.data(), row.values.data(), got.size());
    error.RaiseNormTo(row.least_norm);
    if (error.value() > kRowBoundFactor * bound) {
      return {error.value(), fmt::format("an error of {:.2g} at token {}",
                                         error.value(), row.token)};
    }
    total.Add(error);
  }
  return VerdictOn(total.value(), bound);
}

}  // namespace attune::tuner::layer
