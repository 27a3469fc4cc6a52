#ifndef ATTUNE_TUNER_SELECTION_H_
#define ATTUNE_TUNER_SELECTION_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tuner/models/model.h"

namespace attune::tuner {

// The workload flags, in the order given.
struct WorkloadFlag {
  enum class Kind { kSuite, kModel, kFile, kSpec, kCase };

  Kind kind;
  std::string value;
  // From a file, if that has been done.
  std::vector<Workload> read = {};
  std::optional<Model> model = std::nullopt;
};
using Selection = std::vector<WorkloadFlag>;

Selection WithFilesRead(Selection selection);

// No flag at all selects the quick suite.
bool IsQuickSuite(const Selection& selection);
std::vector<Workload> SelectWorkloads(
    const Selection& selection, std::string_view backend = "cpu",
    CacheKind cache_of_cases = CacheKind::kContiguous,
    const Serving& serving = {});

// Every `count`th workload, from the `index`th on.
struct Shard {
  // From "I/N". Shards may count from 0 or from 1, as 0/N is N/N.
  explicit Shard(std::string_view text);

  std::vector<Workload> Of(const std::vector<Workload>& workloads) const;

  int index = 1;  // From 1.
  int count = 1;
};

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_SELECTION_H_
