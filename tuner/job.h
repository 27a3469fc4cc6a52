#ifndef ATTUNE_TUNER_JOB_H_
#define ATTUNE_TUNER_JOB_H_

#include <array>
#include <string>

#include "tuner/dtypes.h"
#include "tuner/workload.h"

namespace attune::tuner {

// One workload in one dtype: that of its cache, or of a product's weights.
struct Job {
  Problem problem() const { return workload.ToProblem(dtype); }
  ProductShape product() const;
  DType LayerWeights() const;

  Workload workload;
  DType dtype = DType::kF32;
};

inline std::string Label(const Job& job) {
  return fmt::format("{} {}", job.workload.name, InfoOf(job.dtype).name);
}

// Names play no part.
bool IsSame(const Job& a, const Job& b);

inline constexpr std::array<std::string_view, 3> kLayerParts = {
    "qkv", "attention", "out"};

// What a layer's job is made of, in the order of kLayerParts.
std::array<Job, 3> PartsOf(const Job& layer);

Work WorkOf(const Job& job);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_JOB_H_
