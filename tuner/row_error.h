#ifndef ATTUNE_TUNER_ROW_ERROR_H_
#define ATTUNE_TUNER_ROW_ERROR_H_

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>

namespace attune::tuner {

// No row's error may pass the dtype's bound times this.
inline constexpr double kRowBoundFactor = 4;

// |got - want| / |want| over any number of rows.
class RelativeError {
 public:
  RelativeError() = default;
  template <class Want>
  RelativeError(const float* got, const Want* want, size_t size) {
    for (size_t i = 0; i < size; ++i) {
      const double wanted = want[i];
      difference_ += (got[i] - wanted) * (got[i] - wanted);
      norm_ += wanted * wanted;
    }
  }

  void Add(const RelativeError& other) {
    difference_ += other.difference_;
    norm_ += other.norm_;
  }

  void RaiseNormTo(double least) { norm_ = std::max(norm_, least * least); }

  // Infinite for NaN, and for anything but zeros where zeros are wanted.
  double value() const {
    if (difference_ == 0) return 0;
    const double error = std::sqrt(difference_ / norm_);
    return std::isnan(error) ? std::numeric_limits<double>::infinity() : error;
  }

 private:
  double difference_ = 0;
  double norm_ = 0;
};

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_ROW_ERROR_H_
