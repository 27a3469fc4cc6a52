#ifndef ATTUNE_BENCH_PEERS_FORM_H_
#define ATTUNE_BENCH_PEERS_FORM_H_

#include <compare>
#include <string>

#include "attune/enums.h"

namespace attune::bench::peers {

// One way of putting a workload to a peer. In all of them, a call gets only the
// keys that some query of it sees.
struct Form {
  friend auto operator<=>(const Form&, const Form&) = default;

  DType dtype = DType::kF32;  // Of queries, keys, values and outputs.
  // How many heads of a group become the rows of one, and so share one pass
  // over their keys. The peer's own GQA serves the rest.
  int fold = 1;
  int chunk = 0;                 // Query tokens in a call. Zero means all.
  bool implicit_causal = false;  // In place of a mask in memory.
  bool transposed_keys = false;
};

std::string ToString(const Form& form);

}  // namespace attune::bench::peers

#endif  // ATTUNE_BENCH_PEERS_FORM_H_
