#include "tuner/measure.h"

#include <algorithm>

namespace attune::tuner {
namespace {

constexpr double kMinSampleSeconds = 0.002;
// A longer call does not feel what the last rival left in the caches.
constexpr double kMaxSecondsToWarmUp = 0.01;

}  // namespace

double Sample(Trial& trial) {
  const double first = trial.Time();
  if (first > kMaxSecondsToWarmUp) return first;
  double seconds = 0;
  int calls = 0;
  for (; seconds + calls * trial.SecondsUntimed() < kMinSampleSeconds;
       ++calls) {
    seconds += trial.Time();
  }
  return seconds / calls;
}

double SampleCost(double call_seconds) {
  if (call_seconds > kMaxSecondsToWarmUp) return call_seconds;
  return 2 * call_seconds + kMinSampleSeconds;
}

double Limits::Floor(const Work& work) const {
  return std::max(work.flops / peak_flops, work.bytes / read_bytes);
}

Limits MeasureLimits(Backend& backend, DType dtype, int samples) {
  std::vector<double> flops;
  std::vector<double> bytes;
  for (int i = 0; i < samples; ++i) {
    flops.push_back(backend.MeasurePeakFlops(dtype));
    bytes.push_back(backend.MeasureReadBytes());
  }
  return {Median(flops), Median(bytes)};
}

Limits ResampleLimits(Backend& backend, DType dtype, const Work& work,
                      Limits known) {
  // Limits drift, but not threefold against each other.
  const double relevant = known.Floor(work) / 3;
  if (work.flops / known.peak_flops >= relevant) {
    known.peak_flops = backend.MeasurePeakFlops(dtype);
    if (const double share = work.weight_flops / work.flops; share > 0) {
      known.peak_flops =
          1 / ((1 - share) / known.peak_flops +
               share / backend.MeasurePeakFlops(work.weight_dtype));
    }
  }
  if (work.bytes / known.read_bytes >= relevant) {
    known.read_bytes = backend.MeasureReadBytes();
  }
  return known;
}

}  // namespace attune::tuner
