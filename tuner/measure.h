// Timing. Machines drift, so rivals are only ever compared within a round.

#ifndef ATTUNE_TUNER_MEASURE_H_
#define ATTUNE_TUNER_MEASURE_H_

#include "tuner/backend.h"
#include "tuner/statistics.h"

namespace attune::tuner {

// The seconds per call, from one long call or a run of short ones.
double Sample(Trial& trial);

// About what Sample takes, for a call of this length.
double SampleCost(double call_seconds);

struct Limits {
  // The shortest time in which any kernel could do the work.
  double Floor(const Work& work) const;

  double peak_flops = 0;
  double read_bytes = 0;  // Per second.
};

// The medians of a few samples.
Limits MeasureLimits(Backend& backend, DType dtype, int samples);

// Samples again whichever limit could set the floor for this work.
Limits ResampleLimits(Backend& backend, DType dtype, const Work& work,
                      Limits known);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_MEASURE_H_
