#include "tuner/compare/estimate.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "tuner/statistics.h"

namespace attune::tuner::compare {
namespace {

// A few rounds can agree by luck, so their spread is pooled with this one,
// which weighs as much as so many further rounds.
constexpr double kUsualSpreadOfRounds = 0.007;
constexpr int kWeightOfUsualSpread = 4;
constexpr int kRoundsAtFirstLook = 3;
constexpr double kSpreadBeforeAnyRound = 0.05;

double Square(double x) { return x * x; }

double Mean(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / values.size();
}

// Yuen's statistics, which a fifth of outliers on each side cannot move far.
// The mean's variance is squares / (kept - 1) / kept.
struct Trimmed {
  double mean;
  double squares;
  int kept;
};

Trimmed TrimmedOf(std::vector<double> values) {
  std::ranges::sort(values);
  const size_t cut = values.size() / 5;
  const auto middle = std::span(values).subspan(cut, values.size() - 2 * cut);
  std::fill_n(values.begin(), cut, middle.front());
  std::fill_n(values.rbegin(), cut, middle.back());
  const double centre = Mean(values);
  double squares = 0;
  for (const double value : values) squares += Square(value - centre);
  return {Mean(middle), squares, static_cast<int>(middle.size())};
}

// The chance that |t| < sqrt(degrees) * tan(angle), as a finite series.
double ChanceWithin(double angle, int degrees) {
  const bool is_odd = degrees % 2 == 1;
  double term = std::sin(angle) * (is_odd ? std::cos(angle) : 1);
  double sum = 0;
  for (int k = is_odd ? 3 : 2; k <= degrees; k += 2) {
    sum += term;
    term *= Square(std::cos(angle)) * (k - 1) / k;
  }
  return is_odd ? (angle + sum) * 2 / std::numbers::pi : sum;
}

struct LogMedian {
  double value;
  double variance;
  int degrees;
};

LogMedian LogMedianOf(std::span<const double> values) {
  // A median's variance over a trimmed mean's, in normal noise.
  constexpr double kCostOfMedian = 1.4;
  std::vector<double> logs(values.begin(), values.end());
  for (double& value : logs) value = std::log(value);
  const auto [mean, squares, kept] = TrimmedOf(logs);
  return {Median(logs), kCostOfMedian * squares / kept / std::max(kept - 1, 1),
          kept - 1};
}

Ratio Around(double log_ratio, double variance, int degrees, double risk) {
  const double margin = CriticalT(risk, degrees) * std::sqrt(variance);
  return {std::exp(log_ratio), std::exp(log_ratio - margin),
          std::exp(log_ratio + margin)};
}

struct Look {
  int number = 1;
  int rounds = kRoundsAtFirstLook;
};

Look NextLook(int rounds) {
  Look look;
  for (; look.rounds < rounds; ++look.number)
    look.rounds += (look.rounds + 1) / 2;
  return look;
}

}  // namespace

double CriticalT(double risk, int degrees_of_freedom) {
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int step = 0; step < 50; ++step) {
    const double angle = (low + high) / 2;
    (ChanceWithin(angle, degrees_of_freedom) < 1 - risk ? low : high) = angle;
  }
  return std::sqrt(degrees_of_freedom) * std::tan(high);
}

double Quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  const double place = fraction * (values.size() - 1);
  const auto below = static_cast<size_t>(place);
  return std::lerp(values.at(below),
                   values[std::min(below + 1, values.size() - 1)],
                   place - below);
}

Ratio RatioOfMedians(std::span<const double> after,
                     std::span<const double> before, double risk) {
  const LogMedian a = LogMedianOf(after);
  const LogMedian b = LogMedianOf(before);
  if (a.degrees == 0 || b.degrees == 0) return {std::exp(a.value - b.value)};
  const double variance = a.variance + b.variance;
  // Welch's degrees of freedom.
  const double degrees =
      variance == 0 ? 1
                    : Square(variance) / (Square(a.variance) / a.degrees +
                                          Square(b.variance) / b.degrees);
  return Around(a.value - b.value, variance,
                static_cast<int>(std::lround(degrees)), risk);
}

void Rounds::Add(std::span<const double> ratios) {
  const LogMedian median = LogMedianOf(ratios);
  centres_.push_back(median.value);
  variances_.push_back(median.variance);
}

bool Rounds::IsAtLook() const { return NextLook(size()).rounds == size(); }

Ratio Rounds::Estimate(double risk) const {
  const auto [mean, squares, kept] = TrimmedOf(centres_);
  const int degrees = kept - 1 + kWeightOfUsualSpread;
  const double between =
      (squares + kWeightOfUsualSpread * Square(kUsualSpreadOfRounds)) / degrees;
  // The looks get a half, a quarter and so on, which never add up to more.
  return Around(mean, std::max(between, Median(variances_)) / kept, degrees,
                std::ldexp(risk, -NextLook(size()).number));
}

double Rounds::SpreadOf(size_t count) const {
  std::vector<double> sizes = {kSpreadBeforeAnyRound};
  for (const double centre : std::span(centres_).first(count))
    sizes.push_back(std::abs(centre));
  return std::max(Median(sizes), kUsualSpreadOfRounds);
}

// A bet on each round's sign, which between equal builds is a fair coin. The
// stake depends on sizes alone, through Student's density for its long tails.
double Rounds::EvidenceFor(double ratio) const {
  const double shift = std::log(ratio);
  double evidence = 0;
  for (size_t i = 0; i < centres_.size(); ++i) {
    const double spread = SpreadOf(i + 1);
    const auto density = [&](double x) {
      return std::pow(1 + Square(x / spread) / 4, -2.5);
    };
    const double ahead = density(centres_[i] - shift);
    evidence += std::log(2 * ahead / (ahead + density(centres_[i] + shift)));
  }
  return evidence;
}

double Rounds::RoundsToProve(double ratio, double enough) const {
  constexpr double kOddsBeforeAnyRound = 0.2;
  const double evidence = EvidenceFor(ratio);
  const double rounds_per_unit =
      1 + 2 * Square(SpreadOf(centres_.size()) / std::log(ratio));
  // Capped, so that jobs that are surely no slower still take turns.
  const double odds_against =
      std::min(std::exp(-evidence) / kOddsBeforeAnyRound, 1e6);
  return rounds_per_unit * std::max(enough - evidence, 1.0) *
         (1 + odds_against);
}

}  // namespace attune::tuner::compare
