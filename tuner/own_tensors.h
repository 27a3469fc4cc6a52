// Tuning on a case folder's tensors.

#ifndef ATTUNE_TUNER_OWN_TENSORS_H_
#define ATTUNE_TUNER_OWN_TENSORS_H_

#include <memory>
#include <optional>
#include <vector>

#include "tuner/backend.h"
#include "tuner/files.h"
#include "tuner/records.h"
#include "tuner/verify/case.h"

namespace attune::tuner {

// A workload for each case folder at or under `path`.
std::vector<Workload> CaseWorkloads(const Path& path, CacheKind cache);

// Candidates are timed on the case's tensors, but still checked on random ones:
// the probes and the bounds hold only for those.
class OwnTensors {
 public:
  explicit OwnTensors(const Workload& workload);

  // `checked` holds random inputs for the job. The stage must not outlive this.
  std::unique_ptr<Stage> Prepare(const Job& job, Backend& backend,
                                 std::unique_ptr<Stage> checked);

  // Against the case's expected output, on the stage that was prepared last.
  double ErrorOf(const Candidate& candidate);

 private:
  Case case_;
  std::vector<float> out_;
  Stage* timed_ = nullptr;
};

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_OWN_TENSORS_H_
