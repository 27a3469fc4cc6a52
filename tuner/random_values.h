// Arrays of seeded normal values.

#ifndef ATTUNE_TUNER_RANDOM_VALUES_H_
#define ATTUNE_TUNER_RANDOM_VALUES_H_

#include <cstdint>
#include <span>
#include <vector>

#include "attune/buffer.h"
#include "attune/executor.h"

namespace attune::tuner {

// Sums of fewer terms average too little rounding out for the bounds to hold on
// every row.
inline constexpr int kFewTerms = 16;

// For rows of `dim` values. They do not depend on the threads, which only first
// touch them.
void FillNormal(std::span<float> values, int dim, float mean, float deviation,
                uint64_t seed, Executor& threads);

// Aligned, on huge pages, and untouched.
class Arrays {
 public:
  std::span<float> Add(double count);

 private:
  std::vector<Buffer> buffers_;
};

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_RANDOM_VALUES_H_
