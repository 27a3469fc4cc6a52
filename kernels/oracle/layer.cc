#include <algorithm>

#include "attune/layer_oracle.h"
#include "attune/oracle.h"

namespace attune::oracle {
namespace {

Values Project(const Layer& layer, const float* x, int first_row, int rows) {
  const Matrix<const float>& all = layer.qkv;
  return Multiply({all.Row(first_row), rows, all.columns, all.stride},
                  Values(x, x + all.columns));
}

// Q's heads are numbered first, and then K's.
Values QueryOrKey(const Problem& problem, const Layer& layer, const float* x,
                  int head, int position) {
  const int dim = problem.head_dim;
  Values values = Project(layer, x, head * dim, dim);
  if (const float* norm = head < problem.heads ? layer.q_norm : layer.k_norm) {
    values = RmsNorm(values, Values(norm, norm + dim));
  }
  return layer.rope ? Rope(values, *layer.rope, position) : values;
}

}  // namespace

void AppendToken(const Problem& problem, const Layer& layer, const float* x,
                 int batch, int position, Tensor<float> k, Tensor<float> v) {
  const int first_value = (problem.heads + problem.kv_heads) * problem.head_dim;
  const int v_dim = problem.ValueDim();
  for (int head = 0; head < problem.kv_heads; ++head) {
    std::ranges::copy(
        QueryOrKey(problem, layer, x, problem.heads + head, position),
        k.Row(batch, head, position));
    std::ranges::copy(Project(layer, x, first_value + head * v_dim, v_dim),
                      v.Row(batch, head, position));
  }
}

Values AttendHeads(const Problem& problem, const Layer& layer, const float* x,
                   int batch, int token, Tensor<const float> k,
                   Tensor<const float> v) {
  const Sequence& sequence = problem.sequences[batch];
  const int position = sequence.kv_len - sequence.q_len + token;
  Values heads;
  for (int head = 0; head < problem.heads; ++head) {
    const Values exact = QueryOrKey(problem, layer, x, head, position);
    const std::vector<float> q(exact.begin(), exact.end());
    const Operands operands{
        .q = {q.data()}, .alibi = layer.alibi, .sinks = layer.sinks};
    const Row row = Attend(problem, operands, k, v, batch, head, token);
    heads.insert(heads.end(), row.out.begin(), row.out.end());
  }
  return heads;
}

}  // namespace attune::oracle
