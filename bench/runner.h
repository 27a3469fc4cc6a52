#ifndef ATTUNE_BENCH_RUNNER_H_
#define ATTUNE_BENCH_RUNNER_H_

#include <memory>

#include "bench/checked_trial.h"
#include "benchmark/benchmark.h"

namespace attune::bench {

// Times subjects through the tuner's own trials, once they pass its check.
class Runner {
 public:
  explicit Runner(tuner::Backend& backend) : backend_(backend) {}

  // Needs UseManualTime. `subject` must outlive the runner.
  void Run(const Subject& subject, benchmark::State& state);

  bool found_fault() const { return found_fault_; }

 private:
  tuner::Backend& backend_;
  // Google Benchmark calls a subject many times over, so the last one is kept.
  std::unique_ptr<CheckedTrial> setup_;
  bool found_fault_ = false;
};

}  // namespace attune::bench

#endif  // ATTUNE_BENCH_RUNNER_H_
