// Medians, which outliers do not move, and how sure they are.

#ifndef ATTUNE_TUNER_STATISTICS_H_
#define ATTUNE_TUNER_STATISTICS_H_

#include <span>
#include <vector>

namespace attune::tuner {

double Median(std::vector<double> values);
double GeometricMean(std::span<const double> values);

// a[i] / b[i], over the rounds that both have.
std::vector<double> Ratios(std::span<const double> a,
                           std::span<const double> b);
double MedianRatio(std::span<const double> a, std::span<const double> b);

struct Interval {
  double low = 0;
  double high = 0;
  double confidence = 0;
};

// Holds the true median with a confidence of at least 95%, whatever the noise's
// distribution. Under six values it is their range, and less sure.
Interval MedianInterval(std::vector<double> values);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_STATISTICS_H_
