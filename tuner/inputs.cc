#include "tuner/inputs.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "tuner/random_values.h"

namespace attune::tuner {
namespace {

double QueryRows(const Problem& problem) {
  return static_cast<double>(problem.sequences.size()) * problem.heads *
         Longest(problem, &Sequence::q_len);
}

double KeyRows(const Problem& problem) {
  return static_cast<double>(problem.sequences.size()) * problem.kv_heads *
         Longest(problem, &Sequence::kv_len);
}

}  // namespace

std::vector<float> AlibiSlopes(int heads) {
  std::vector<float> slopes(heads);
  for (int head = 0; head < heads; ++head)
    slopes[head] = std::exp2(-8.0F * (head + 1) / heads);
  return slopes;
}

double Inputs::Bytes(const Problem& problem) {
  // Q and the new keys and values count twice, for the guard's copies.
  const int dims = problem.head_dim + problem.ValueDim();
  const double new_rows =
      std::min(KeyRows(problem), QueryRows(problem) / problem.GroupSize());
  return sizeof(float) * (QueryRows(problem) * (problem.head_dim + dims) +
                          (KeyRows(problem) + new_rows) * dims);
}

Inputs::Inputs(const Workload& workload, uint64_t seed, Executor& threads)
    : head_dim_(workload.head_dim) {
  const Problem problem = workload.ToProblem(DType::kF32);
  const int v_dim = problem.ValueDim();
  const int q_len = Longest(problem, &Sequence::q_len);
  const int kv_len = Longest(problem, &Sequence::kv_len);
  query_gain_ = 1 / (problem.Scale() * std::sqrt(head_dim_));

  const std::span<float> q = arrays_.Add(QueryRows(problem) * head_dim_);
  const std::span<float> k = arrays_.Add(KeyRows(problem) * head_dim_);
  const std::span<float> v = arrays_.Add(KeyRows(problem) * v_dim);
  out_ = arrays_.Add(QueryRows(problem) * v_dim);
  std::mt19937_64 random(seed);
  FillNormal(q, head_dim_, 0, query_gain_, random(), threads);
  FillNormal(k, head_dim_, 0, 1, random(), threads);
  // An output row of a few values can cancel to nearly zero, where any rounding
  // is a large relative error. An offset keeps it away from there.
  FillNormal(v, v_dim, v_dim < kFewTerms ? 2.5F : 0, 1, random(), threads);

  std::normal_distribution<float> normal;
  for (int head = 0; head < problem.heads; ++head) {
    if (workload.sinks) sinks_.push_back(normal(random));
  }
  if (workload.alibi) alibi_ = AlibiSlopes(problem.heads);

  q_ = HeadMajor(q.data(), problem.heads, q_len, head_dim_);
  const auto keys = HeadMajor(k.data(), problem.kv_heads, kv_len, head_dim_);
  const auto values = HeadMajor(v.data(), problem.kv_heads, kv_len, v_dim);
  tensors_ = {
      .operands = {.q = q_,
                   .out = HeadMajor(out_.data(), problem.heads, q_len, v_dim),
                   .alibi = workload.alibi ? alibi_.data() : nullptr,
                   .sinks = workload.sinks ? sinks_.data() : nullptr},
      .k = keys,
      .v = values};

  guard_.Watch(q);
  guard_.Watch(std::span(sinks_));
  guard_.Watch(std::span(alibi_));
  for (int b = 0; const Sequence& sequence : problem.sequences) {
    const int first_new = std::max(sequence.kv_len - sequence.q_len, 0);
    for (int head = 0; head < problem.kv_heads; ++head) {
      for (const Tensor<float>& rows : {keys, values}) {
        guard_.Watch(std::span(rows.Row(b, head, first_new),
                               rows.Row(b, head, sequence.kv_len)));
      }
    }
    ++b;
  }
}

std::span<float> Inputs::Query(RowId row) const {
  return {q_.Row(row.sequence, row.head, row.token),
          static_cast<size_t>(head_dim_)};
}

void Inputs::Redraw(RowId row, uint64_t seed) const {
  SerialExecutor serial;
  FillNormal(Query(row), head_dim_, 0, query_gain_, seed, serial);
}

}  // namespace attune::tuner
