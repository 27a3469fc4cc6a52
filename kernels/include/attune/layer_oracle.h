// Scalar float64 references for the layer and the ops. They share no logic with
// the kernels.

#ifndef ATTUNE_LAYER_ORACLE_H_
#define ATTUNE_LAYER_ORACLE_H_

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "attune/matrix.h"
#include "attune/problem.h"
#include "attune/rotation.h"
#include "attune/sampling.h"

namespace attune::oracle {

using Values = std::vector<double>;

Values ValuesOf(std::span<const float> values);

Values Multiply(Matrix<const float> weights, const Values& x);
Values RmsNorm(Values x, const Values& weights);
Values Rope(Values head, const RopeSettings& settings, int position);
Values AddPositionEmbedding(Values x, int position);
Values Softmax(Values x);
Values SoftCap(Values x, double cap);
Values Gelu(Values x);
double Dot(const Values& a, const Values& b);
Values AddScaled(const Values& x, Values sum, double factor);
// The tokens, best first. ArgMax is the first for a k of 1.
std::vector<size_t> TopK(const Values& logits, size_t k,
                         TokenFilter filter = {});

// As attune::Layer, with weights that are not packed.
struct Layer {
  Matrix<const float> qkv = {};
  Matrix<const float> out = {};
  const float* q_norm = nullptr;
  const float* k_norm = nullptr;
  std::optional<RopeSettings> rope = std::nullopt;
  const float* alibi = nullptr;
  const float* sinks = nullptr;
};

// Writes the key and value of the token `x` to its place in k and v, which are
// [batch, kv_heads, keys, dim]. They and Q are what is rounded to f32.
void AppendToken(const Problem& problem, const Layer& layer, const float* x,
                 int batch, int position, Tensor<float> k, Tensor<float> v);

// All heads' attention for a sequence's new token `x`, once every token has
// been appended. The layer's output is Multiply(layer.out, this).
Values AttendHeads(const Problem& problem, const Layer& layer, const float* x,
                   int batch, int token, Tensor<const float> k,
                   Tensor<const float> v);

}  // namespace attune::oracle

#endif  // ATTUNE_LAYER_ORACLE_H_
