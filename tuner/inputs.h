#ifndef ATTUNE_TUNER_INPUTS_H_
#define ATTUNE_TUNER_INPUTS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "tuner/backend.h"
#include "tuner/guard.h"
#include "tuner/random_values.h"
#include "tuner/workload.h"

namespace attune::tuner {

std::vector<float> AlibiSlopes(int heads);

// Seeded normal inputs for a workload, and room for its output. The arrays are
// dense and head-major, and as long as the longest sequence.
class Inputs {
 public:
  static double Bytes(const Problem& problem);

  // The values do not depend on the threads, which only first touch them.
  Inputs(const Workload& workload, uint64_t seed, Executor& threads);

  const Tensors& tensors() const { return tensors_; }
  std::span<float> out() const { return out_; }
  std::span<float> Query(RowId row) const;
  // Gives the row another random query.
  void Redraw(RowId row, uint64_t seed) const;
  // The factor on Q that gives unit-normal scores under the workload's scale.
  float query_gain() const { return query_gain_; }

  // Watches all that a call reads.
  const Guard& guard() const { return guard_; }

 private:
  Arrays arrays_;
  std::vector<float> sinks_;
  std::vector<float> alibi_;
  Tensor<float> q_;
  std::span<float> out_;
  Tensors tensors_;
  int head_dim_;
  float query_gain_;
  Guard guard_;
};

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_INPUTS_H_
