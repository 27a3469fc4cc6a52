// Workloads as text: "heads=8,kv_heads=4,head_dim=256,q_len=1,kv_len=4k".

#ifndef ATTUNE_TUNER_WORKLOAD_SPEC_H_
#define ATTUNE_TUNER_WORKLOAD_SPEC_H_

#include <string>
#include <string_view>
#include <vector>

#include "tuner/workload.h"

namespace attune::tuner {

// Returns a valid workload with a name, or throws an InputError.
Workload ParseWorkload(std::string_view spec);

// Everything but the name, with defaults left out. Equal workloads give equal
// text.
std::string FormatWorkload(const Workload& workload);

// Equal for the same shape on the same tensors. Names play no part in it.
inline std::string IdentityOf(const Workload& workload) {
  return FormatWorkload(workload) + " " + workload.data;
}

// One value if all sequences share it, otherwise one each.
std::vector<int> LengthsOf(const Workload& workload, int Sequence::* length);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_WORKLOAD_SPEC_H_
