// Attune's layer as one C function, for check_layer.py.

#include <algorithm>

#include "attune/layer.h"
#include "attune/thread_pool.h"

// NOLINTNEXTLINE(misc-use-internal-linkage): the caller has its twin.
struct LayerArguments {
  int tokens, chunk, model_dim, heads, kv_heads, head_dim, window, is_bf16;
  double scale, softcap, rope_base, rope_scaling;
  const float *qkv, *out, *q_norm, *k_norm;
  float* x;  // Becomes the output.
};

// Runs the tokens in chunks, on a ring if there is a window. Returns "ok", or
// what went wrong.
extern "C" const char* RunLayer(const LayerArguments* arguments) {
  const LayerArguments& a = *arguments;
  const auto dtype = a.is_bf16 ? attune::DType::kBF16 : attune::DType::kF32;
  const auto kind =
      a.window != 0 ? attune::CacheKind::kRing : attune::CacheKind::kContiguous;
  const auto pack = [&](attune::Weights& weights,
                        attune::Matrix<const float> rows) {
    const attune::Status status =
        weights.Init({dtype, rows.rows, rows.columns});
    return status.ok() ? weights.SetRows(0, rows) : status;
  };
  attune::Weights qkv;
  attune::Weights out;
  attune::Frequencies rope;
  attune::KvCache cache;
  for (const attune::Status status :
       {pack(qkv,
             {a.qkv, (a.heads + 2 * a.kv_heads) * a.head_dim, a.model_dim}),
        pack(out, {a.out, a.model_dim, a.heads * a.head_dim}),
        rope.InitForRope({a.head_dim, a.rope_base, a.rope_scaling}),
        cache.Init({.dtype = dtype,
                    .kv_heads = a.kv_heads,
                    .head_dim = a.head_dim,
                    .capacity = a.window != 0 ? a.window + 8 : a.tokens,
                    .kind = kind,
                    .window = a.window})}) {
    if (!status.ok()) return status.message();
  }
  attune::ThreadPool pool(2);
  attune::Buffer workspace;
  attune::Status status;
  for (int first = 0; status.ok() && first < a.tokens; first += a.chunk) {
    const int count = std::min(a.chunk, a.tokens - first);
    const attune::Sequence sequence{.q_len = count, .kv_len = first + count};
    const attune::Matrix<float> x{a.x + ptrdiff_t{first} * a.model_dim, count,
                                  a.model_dim};
    status = attune::AttendLayer({.kv_dtype = dtype,
                                  .heads = a.heads,
                                  .kv_heads = a.kv_heads,
                                  .head_dim = a.head_dim,
                                  .window = a.window,
                                  .scale = static_cast<float>(a.scale),
                                  .softcap = static_cast<float>(a.softcap),
                                  .sequences = {&sequence, 1},
                                  .cache = kind},
                                 {&qkv, &out, a.q_norm, a.k_norm, &rope}, {}, x,
                                 x, cache, pool, workspace);
  }
  return status.message();
}
