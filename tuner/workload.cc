#include "tuner/workload.h"

#include <algorithm>
#include <ranges>

#include "kernels/visibility.h"

namespace attune::tuner {
namespace {

// The count of visible keys is linear in the position, but for bends at the
// edges of the keys and the prefix, and a window to either side of those.
double VisiblePairs(const Problem& problem, const Sequence& sequence) {
  std::array<int, 20> bends = {0, sequence.q_len};
  size_t count = 2;
  for (const int edge : {0, sequence.prefix, sequence.kv_len}) {
    for (const int shift : {-problem.window, 0, problem.window}) {
      const int token = edge + shift - QueryPosition(sequence, 0);
      bends.at(count++) = std::clamp(token - 1, 0, sequence.q_len);
      bends.at(count++) = std::clamp(token, 0, sequence.q_len);
    }
  }
  std::ranges::sort(bends);
  const auto seen = [&](int token) -> double {
    return VisibleKeys(problem, sequence, token, token).size();
  };
  double pairs = 0;
  for (const auto [first, end] : std::views::pairwise(bends)) {
    pairs += (seen(first) + seen(end - 1)) / 2 * (end - first);
  }
  return pairs;
}

}  // namespace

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
    pairs += VisiblePairs(problem, sequence);
    keys += VisibleKeys(problem, sequence, 0, sequence.q_len - 1).size();
  }
  const int dims = problem.head_dim + problem.ValueDim();
  return {.flops = 2 * pairs * problem.heads * dims,
          .bytes =
              keys * problem.kv_heads * dims * BytesPerValue(problem.kv_dtype)};
}

}  // namespace attune::tuner
