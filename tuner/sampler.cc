#include "tuner/sampler.h"

#include <algorithm>
#include <vector>

#include "tuner/measure.h"

namespace attune::tuner {
namespace {

constexpr double kPatienceSeconds = 3;
constexpr int kPatienceTries = 4;
// Interrupts take a little time on any machine.
constexpr double kMaxShareLost = 0.01;
constexpr double kSecondsAlwaysLost = 1e-4;
constexpr double kMaxSlowdown = 1.2;
// Enough to outlast a burst, and few enough to follow a lasting change.
constexpr size_t kReferencesKept = 256;

}  // namespace

double Sampler::Take(Trial& trial, double seconds) {
  const Stopwatch waited;
  for (int tries = 1;; ++tries) {
    const Stopwatch clock;
    double sample = 0;
    const Disturbance disturbance =
        backend_.Observe([&] { sample = Sample(trial); });
    if (!IsDisturbed(disturbance, clock.Seconds())) {
      is_busy_ = false;
      return sample;
    }
    is_busy_ |= tries >= kPatienceTries && waited.Seconds() > kPatienceSeconds;
    if (is_busy_ || waited.Seconds() + clock.Seconds() > seconds) {
      ++kept_though_disturbed_;
      return sample;
    }
    ++repeated_;
    seconds_wasted_ += clock.Seconds();
  }
}

bool Sampler::IsDisturbed(Disturbance disturbance, double seconds) {
  references_.push_back(disturbance.reference_seconds);
  if (references_.size() > kReferencesKept) references_.pop_front();
  std::vector<double> sorted(references_.begin(), references_.end());
  const auto usual = sorted.begin() + std::ssize(sorted) / 4;
  std::ranges::nth_element(sorted, usual);
  return disturbance.lost_seconds >
             kSecondsAlwaysLost + kMaxShareLost * seconds ||
         disturbance.reference_seconds > kMaxSlowdown * *usual;
}

}  // namespace attune::tuner
