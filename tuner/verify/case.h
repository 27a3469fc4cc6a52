// Case folders: inputs and expected outputs. docs/verify.md gives the format.

#ifndef ATTUNE_TUNER_VERIFY_CASE_H_
#define ATTUNE_TUNER_VERIFY_CASE_H_

#include <optional>
#include <vector>

#include "tuner/backend.h"
#include "tuner/verify/npy.h"

namespace attune::tuner {

struct Case {
  // Points into this case. The outputs are left for the caller to set.
  Tensors Inputs() const;

  Workload workload;
  double atol = 0;
  double rtol = 0;
  Array q, k, v, out;
  std::optional<Array> bias;  // With an entry for every key.
  std::optional<Array> sinks, alibi, lse;
};

// The case folders at or under `path`, sorted. Throws if there is none.
std::vector<Path> FindCases(const Path& path);

// Throws an InputError unless the files make up a valid case.
Case ReadCase(const Path& folder, CacheKind cache = CacheKind::kContiguous);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_VERIFY_CASE_H_
