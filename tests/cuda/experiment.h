#ifndef ATTUNE_TESTS_CUDA_EXPERIMENT_H_
#define ATTUNE_TESTS_CUDA_EXPERIMENT_H_

#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "tests/cuda/emulator.h"
#include "tuner/checker.h"
#include "tuner/inputs.h"

namespace attune::tuner::cuda::test {

// Random inputs for a workload, which a test may change before it runs them.
class Experiment {
 public:
  Experiment(Workload workload, DType kv_dtype, uint64_t seed = 1);
  Experiment(const Experiment&) = delete;
  Experiment& operator=(const Experiment&) = delete;

  // [batch, heads, q_len, kv_len], all zero at first.
  std::vector<float>& AddBias();

  void Run(Emulator& emulator, const Candidate& candidate);
  // Every row and its lse, within the bounds of the coarsest dtype.
  testing::AssertionResult MatchesOracle() const;
  // Runs it, and returns the fault or the mismatch, if there is one.
  std::string FaultOf(Emulator& emulator, const Candidate& candidate);
  // As a sweep checks it.
  Verdict Check(Emulator& emulator, const Candidate& candidate);
  // Whether every kind of landing, and so other schedules, give the same bits.
  bool IsRepeatable(Emulator& emulator, const Candidate& candidate);

  const Workload workload;
  const Problem problem;
  Arrangement arrangement;
  SerialExecutor serial;
  const Inputs inputs;
  Tensors tensors;

 private:
  std::vector<SoftmaxState> states_;
  std::vector<float> bias_;
};

}  // namespace attune::tuner::cuda::test

#endif  // ATTUNE_TESTS_CUDA_EXPERIMENT_H_
