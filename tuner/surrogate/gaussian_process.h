// Gaussian-process regression. Its kernel falls exponentially with the mean
// distance over the features, which makes it rough, as kernels' times are.

#ifndef ATTUNE_TUNER_SURROGATE_GAUSSIAN_PROCESS_H_
#define ATTUNE_TUNER_SURROGATE_GAUSSIAN_PROCESS_H_

#include <vector>

#include "tuner/surrogate/features.h"

namespace attune::tuner {

struct Observations {
  FeatureColumns features;
  std::vector<float> values;  // Their prior mean is 0, and not all are 0.
};

struct Prediction {
  float mean;
  float deviation;
};

// For each candidate in `unseen`. There must be at least one feature.
std::vector<Prediction> Predict(const Observations& seen,
                                const FeatureColumns& unseen);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_SURROGATE_GAUSSIAN_PROCESS_H_
