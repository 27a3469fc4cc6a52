#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "attune/oracle.h"

namespace attune::oracle {
namespace {

constexpr double kHidden = -std::numeric_limits<double>::infinity();

bool IsVisible(const Problem& problem, int prefix, int p, int j) {
  const bool causal = problem.mask == Mask::kCausal;
  if (causal && j > p && j >= prefix) return false;
  if (problem.window == 0) return true;
  return j > p - problem.window && (causal || j < p + problem.window);
}

double Score(const Problem& problem, const float* q, const float* k) {
  double dot = 0;
  for (int d = 0; d < problem.head_dim; ++d) dot += double{q[d]} * k[d];
  const double score = problem.scale != 0 ? dot * problem.scale
                                          : dot / std::sqrt(problem.head_dim);
  const double cap = problem.softcap;
  return cap > 0 ? cap * std::tanh(score / cap) : score;
}

}  // namespace

Row Attend(const Problem& problem, const Operands& operands,
           Tensor<const float> k, Tensor<const float> v, int batch, int head,
           int token) {
  const Sequence& sequence = problem.sequences[batch];
  const int kv_head = head / (problem.heads / problem.kv_heads);
  const int p =
      sequence.q_start.value_or(sequence.kv_len - sequence.q_len) + token;
  const double sink = operands.sinks ? operands.sinks[head] : kHidden;

  Row row{.out = std::vector<double>(problem.ValueDim()), .max = sink};
  std::vector<std::pair<int, double>> scores;  // Of the visible keys.
  for (int j = 0; j < sequence.kv_len; ++j) {
    if (!IsVisible(problem, sequence.prefix, p, j)) continue;
    const double bias =
        operands.bias.data ? operands.bias.Row(batch, head, token)[j] : 0.0;
    if (bias == kHidden) continue;
    double score = Score(
        problem,
        operands.q.Row(
            batch, head,
            token + (operands.first_tokens ? operands.first_tokens[batch] : 0)),
        k.Row(batch, kv_head, j));
    if (operands.alibi) score -= double{operands.alibi[head]} * std::abs(p - j);
    scores.emplace_back(j, score + bias);
    row.max = std::max(row.max, score + bias);
  }

  if (scores.empty()) return {row.out, kHidden, 0, kHidden};
  if (sink != kHidden) row.sum = std::exp(sink - row.max);
  for (const auto& [j, score] : scores) row.sum += std::exp(score - row.max);
  for (const auto& [j, score] : scores) {
    const double weight = std::exp(score - row.max) / row.sum;
    const float* value = v.Row(batch, kv_head, j);
    for (size_t d = 0; d < row.out.size(); ++d) row.out[d] += weight * value[d];
  }
  row.lse = row.max + std::log(row.sum);
  return row;
}

}  // namespace attune::oracle
