// A whole attention layer on the CPU. See docs/layer.md.

#ifndef ATTUNE_LAYER_H_
#define ATTUNE_LAYER_H_

#include <cstddef>

#include "attune/attention.h"
#include "attune/product.h"
#include "attune/rotation.h"

namespace attune {

// One layer of a model. All but the projections are optional.
struct Layer {
  // The rows of Q's projection, then K's, then V's, each head after head.
  const Weights* qkv = nullptr;
  const Weights* out = nullptr;   // [model_dim, heads * v_dim]
  const float* q_norm = nullptr;  // [head_dim], applied as 1 + w
  const float* k_norm = nullptr;
  const Frequencies* rope = nullptr;
  const float* alibi = nullptr;  // [heads]
  const float* sinks = nullptr;  // [heads]
};

struct LayerConfig {
  ProductConfig qkv = {};
  Config attention = {};
  ProductConfig out = {};
};

// In seconds.
struct LayerTimes {
  double qkv = 0;
  double append = 0;  // With the norms and RoPE.
  double attention = 0;
  double out = 0;
};

// Runs each sequence's q_len new tokens through the layer, and appends their
// keys and values to the cache, which must hold the kv_len - q_len before them.
// `x` and `out` have a row for each new token, one sequence after the other,
// and may be the same array. A chunk that a ring has no room for is attended in
// pieces.
Status AttendLayer(const Problem& problem, const Layer& layer,
                   const LayerConfig& config, Activations x, Matrix<float> out,
                   KvCache& cache, Executor& executor, Buffer& workspace,
                   LayerTimes* times = nullptr);

// The workspace that a valid call needs. Unlike that call, this allocates.
size_t WorkspaceBytes(const Problem& problem, const Layer& layer,
                      const LayerConfig& config, const CacheShape& cache,
                      int workers);

}  // namespace attune

#endif  // ATTUNE_LAYER_H_
