#ifndef ATTUNE_TUNER_WORKLOAD_H_
#define ATTUNE_TUNER_WORKLOAD_H_

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "attune/problem.h"

namespace attune::tuner {

inline constexpr int kUsualPageSize = 16;

// A named attention problem, in any KV dtype. The fields are Problem's.
struct Workload {
  // Points into `sequences`.
  Problem ToProblem(DType kv_dtype) const;

  std::string name;
  int heads = 0;
  int kv_heads = 0;
  int head_dim = 0;
  int v_dim = 0;
  Mask mask = Mask::kCausal;
  int window = 0;
  double scale = 0;
  double softcap = 0;
  bool sinks = false;
  bool alibi = false;
  std::vector<Sequence> sequences;
  int page_size = 0;
  CacheKind cache = CacheKind::kContiguous;
  // If it brings tensors of its own: their case folder, and a hash of them.
  std::string folder = {};
  std::string data = {};
};

// In the order of CacheKind.
inline constexpr std::array<std::string_view, 4> kCacheNames = {
    "contiguous", "ring", "paged", "plain"};

constexpr std::string_view NameOf(CacheKind cache) {
  return kCacheNames.at(static_cast<size_t>(cache));
}

// The largest value of a field, such as &Sequence::q_len.
int Longest(const Problem& problem, int Sequence::* length);

// What no kernel can avoid.
struct Work {
  double flops = 0;     // For the visible query-key pairs.
  double kv_bytes = 0;  // Of the keys and values that some query sees.
};

Work WorkOf(const Problem& problem);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_WORKLOAD_H_
