#ifndef ATTUNE_TUNER_SAMPLER_H_
#define ATTUNE_TUNER_SAMPLER_H_

#include <deque>

#include "tuner/backend.h"
#include "tuner/stopwatch.h"

namespace attune::tuner {

// Takes samples that nothing else on the machine disturbed, if it can.
class Sampler {
 public:
  explicit Sampler(Backend& backend) : backend_(backend) {}

  // Repeats a disturbed sample for up to `seconds`. A machine that stays busy
  // is sampled as it is, until it next falls quiet.
  double Take(Trial& trial, double seconds);

  // The reference loop's time after the latest sample.
  double reference_seconds() const { return references_.back(); }
  double seconds_wasted() const { return seconds_wasted_; }
  int repeated() const { return repeated_; }
  int kept_though_disturbed() const { return kept_though_disturbed_; }

 private:
  bool IsDisturbed(Disturbance disturbance, double seconds);

  Backend& backend_;
  std::deque<double> references_;
  bool is_busy_ = false;
  double seconds_wasted_ = 0;
  int repeated_ = 0;
  int kept_though_disturbed_ = 0;
};

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_SAMPLER_H_
