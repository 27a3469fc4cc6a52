#ifndef ATTUNE_TUNER_WORKLOAD_H_
#define ATTUNE_TUNER_WORKLOAD_H_

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "attune/problem.h"
#include "attune/product.h"

namespace attune::tuner {

inline constexpr int kUsualPageSize = 16;

enum class Op { kAttention, kLayer, kMatVec, kTwoMatVec, kMatMul };
inline constexpr std::array<std::string_view, 5> kOpNames = {
    "attention", "layer", "matvec", "two_matvec", "matmul"};

constexpr std::string_view NameOf(Op op) {
  return kOpNames.at(static_cast<size_t>(op));
}

// How much of each head RoPE covers.
enum class RopeSpan { kFull, kHalf, kNone };
inline constexpr std::array<std::string_view, 3> kRopeNames = {"full", "half",
                                                               "none"};

// What a layer has besides its attention.
struct LayerSettings {
  int model_dim = 0;
  // By default f32 beside an f32 cache, and otherwise bf16.
  std::optional<DType> weights = std::nullopt;
  bool qk_norm = false;
  RopeSpan rope = RopeSpan::kFull;
  double rope_base = 10000;
  double rope_scaling = 1;
};

// A named problem, in any dtype. The fields from `heads` to `cache` are
// Problem's, and a product has none of them.
struct Workload {
  bool IsProduct() const { return op != Op::kAttention && op != Op::kLayer; }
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
  Op op = Op::kAttention;
  LayerSettings layer = {};
  ProductShape product = {};  // Its dtype is the job's.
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
  double flops = 0;  // For the visible query-key pairs, and any weights.
  double bytes = 0;  // Of the keys and values that some query sees, likewise.
  // The part of `flops` that is for weights of another dtype than the job's.
  double weight_flops = 0;
  DType weight_dtype = DType::kF32;
};

Work WorkOf(const Problem& problem);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_WORKLOAD_H_
