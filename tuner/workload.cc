#include "tuner/workload.h"

#include <algorithm>

#include "kernels/visibility.h"

namespace attune::tuner {

Problem Workload::ToProblem(DType kv_dtype) const {
  return {.kv_dtype = kv_dtype,
          .heads = heads,
          .kv_heads = kv_heads,
          .head_dim = head_dim,
          .v_dim = v_dim,
          .mask = mask,
          .window = window,
          .scale = static_cast<float>(scale),
          .softcap = static_cast<float>(softcap),
          .sequences = sequences,
          .page_size = page_size,
          .cache = cache};
}

int Longest(const Problem& problem, int Sequence::* length) {
  int longest = 0;
  for (const Sequence& sequence : problem.sequences) {
    longest = std::max(longest, sequence.*length);
  }
  return longest;
}

Work WorkOf(const Problem& problem) {
  double pairs = 0;
  double keys = 0;
  for (const Sequence& sequence : problem.sequences) {
    for (int token = 0; token < sequence.q_len; ++token) {
      pairs += VisibleKeys(problem, sequence, token, token).size();
    }
    keys += VisibleKeys(problem, sequence, 0, sequence.q_len - 1).size();
  }
  const int dims = problem.head_dim + problem.ValueDim();
  return {.flops = 2 * pairs * problem.heads * dims,
          .bytes =
              keys * problem.kv_heads * dims * BytesPerValue(problem.kv_dtype)};
}

}  // namespace attune::tuner
