// What to compute. docs/semantics.md defines each field's effect.

#ifndef ATTUNE_PROBLEM_H_
#define ATTUNE_PROBLEM_H_

#include <cmath>
#include <optional>
#include <span>

#include "attune/enums.h"
#include "attune/softmax_state.h"
#include "attune/status.h"
#include "attune/tensor.h"

namespace attune {

inline constexpr int kMaxHeadDim = 576;
inline constexpr int kMaxHeads = 1024;
inline constexpr int kMaxBatch = 1 << 16;
inline constexpr int kMaxTokens = 1 << 24;
inline constexpr int kMaxPageSize = 1 << 16;

struct Sequence {
  int q_len = 0;   // Zero leaves the sequence out of this call.
  int kv_len = 0;  // Includes the new tokens.
  int prefix = 0;  // Leading keys that a causal mask never hides.
  // The first query's position. By default the last query is the last key.
  std::optional<int> q_start = std::nullopt;
};

struct Problem {
  DType kv_dtype = DType::kF32;
  int heads = 0;
  int kv_heads = 0;
  int head_dim = 0;
  int v_dim = 0;  // Zero means head_dim.
  Mask mask = Mask::kCausal;
  int window = 0;     // Keys in the window, the query's own included. 0: none.
  float scale = 0;    // Zero means 1 / sqrt(head_dim).
  float softcap = 0;  // Zero means none.
  std::span<const Sequence> sequences = {};
  int page_size = 0;  // Tokens in a page, if the cache is paged.
  CacheKind cache = CacheKind::kContiguous;

  constexpr int ValueDim() const { return v_dim != 0 ? v_dim : head_dim; }
  constexpr int GroupSize() const { return heads / kv_heads; }
  float Scale() const {
    return scale != 0 ? scale : static_cast<float>(1 / std::sqrt(head_dim));
  }
};

// The caller's arrays. All but q and out are optional.
struct Operands {
  Tensor<const float> q = {};        // [batch, heads, q_len, head_dim]
  Tensor<float> out = {};            // [batch, heads, q_len, v_dim]
  Tensor<SoftmaxState> states = {};  // [batch, heads, q_len, 1], an output
  Tensor<const float> bias = {};     // [batch, heads, q_len, kv_len]
  const float* alibi = nullptr;      // [heads]
  const float* sinks = nullptr;      // [heads]
  // [batch]: the token of q, out and states at which each sequence starts. With
  // batch strides of zero, sequences can then lie back to back.
  const int* first_tokens = nullptr;
};

// Names the first field that is out of range.
Status Validate(const Problem& problem);

}  // namespace attune

#endif  // ATTUNE_PROBLEM_H_
