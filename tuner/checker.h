#ifndef ATTUNE_TUNER_CHECKER_H_
#define ATTUNE_TUNER_CHECKER_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tuner/backend.h"
#include "tuner/inputs.h"
#include "tuner/row_checks.h"

namespace attune::tuner {

struct Verdict {
  bool ok() const { return fault.empty(); }

  double error = 0;   // Over the checked rows that have random queries.
  std::string fault;  // Why the candidate is wrong, or was left out.
  bool pruned = false;
  bool fatal = false;  // It took the worker process down.
};

Verdict VerdictOn(double error, double bound);

// Holds candidates against the oracle. Each oracle row is computed once, and
// then serves every candidate and dtype of the workload.
class Checker {
 public:
  // The arguments must outlive the checker.
  Checker(const Workload& workload, const Inputs& inputs, uint64_t seed,
          Executor& threads);

  // `trial` runs on `inputs`.
  Verdict Check(Trial& trial, DType dtype);

  size_t oracle_rows() const { return expected_.size(); }

 private:
  // Throws a KernelError if the call writes the wrong memory.
  void RunPass(const Pass& pass, Trial& trial);
  void ComputeExpected(const Pass& pass);
  void PoisonOutput();
  void RequireOutputWritten() const;

  Problem problem_;
  const Inputs& inputs_;
  Executor& threads_;
  RowChooser chooser_;
  std::map<RowCheck, std::vector<double>> expected_;
};

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_CHECKER_H_
