// Ratios of times, and how sure they are. `risk` is the chance that an interval
// misses the truth.

#ifndef ATTUNE_TUNER_COMPARE_ESTIMATE_H_
#define ATTUNE_TUNER_COMPARE_ESTIMATE_H_

#include <limits>
#include <span>
#include <vector>

namespace attune::tuner::compare {

// For all the workloads of a comparison together.
inline constexpr double kRisk = 0.05;

// The new time over the old.
struct Ratio {
  double value = 1;
  double low = 0;
  double high = std::numeric_limits<double>::infinity();
};

// The t that Student's distribution passes, either way, with a chance of
// `risk`.
double CriticalT(double risk, int degrees_of_freedom);

// Interpolates between the nearest values.
double Quantile(std::vector<double> values, double fraction);

// Of the medians of unpaired times. Unbounded if either has under two.
Ratio RatioOfMedians(std::span<const double> after,
                     std::span<const double> before, double risk);

// Paired ratios, in rounds that each had processes of their own. Where a
// process's memory lies biases all its samples alike, so the rounds are the
// independent observations, and the samples are not.
class Rounds {
 public:
  void Add(std::span<const double> ratios);
  int size() const { return static_cast<int>(centres_.size()); }

  // Whether the estimate may be acted on now. Every look is one more chance of
  // being misled, so they come ever further apart, and share out the risk.
  bool IsAtLook() const;
  // Holds at all looks at once, and where the time runs out between two.
  Ratio Estimate(double risk) const;
  // The logarithm of how much likelier the rounds are if the ratio is `ratio`
  // than if it is 1. If it is 1, the chance that this ever reaches ln(1 / risk)
  // is at most that risk, whatever the noise and however often one looks.
  double EvidenceFor(double ratio) const;
  // About the rounds that it takes until that evidence reaches `enough`, over
  // the chance that it ever will.
  double RoundsToProve(double ratio, double enough) const;

 private:
  // The usual size of the first `count` rounds.
  double SpreadOf(size_t count) const;

  std::vector<double> centres_;    // Logarithms of medians.
  std::vector<double> variances_;  // Theirs, going by each round's samples.
};

}  // namespace attune::tuner::compare

#endif  // ATTUNE_TUNER_COMPARE_ESTIMATE_H_
