// A whole attention layer of Gemma 3 1B's shape, with random weights: a prompt
// that is longer than its ring, and then a token at a time.

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include "attune/layer.h"
#include "attune/thread_pool.h"
#include "tuned.h"  // Written by `attune sweep` or `attune export`.

namespace {

constexpr attune::DType kDType = attune::DType::kBF16;
constexpr int kModelDim = 1152;
constexpr int kHeads = 4;
constexpr int kHeadDim = 256;
constexpr int kWindow = 512;

void Check(attune::Status status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.message());
  std::exit(1);
}

std::vector<float> Random(int rows, int columns) {
  std::mt19937 random(rows);
  std::normal_distribution<float> normal(0, 1 / std::sqrt(columns));
  std::vector<float> values(static_cast<size_t>(rows) * columns);
  for (float& value : values) value = normal(random);
  return values;
}

attune::Weights Load(int rows, int columns) {
  const std::vector<float> checkpoint = Random(rows, columns);
  attune::Weights weights;
  Check(weights.Init({kDType, rows, columns}));
  Check(weights.SetRows(0, attune::Matrix{checkpoint.data(), rows, columns}));
  return weights;
}

}  // namespace

int main() {
  const attune::Weights qkv = Load((kHeads + 2) * kHeadDim, kModelDim);
  const attune::Weights out = Load(kModelDim, kHeads * kHeadDim);
  const std::vector<float> norm = Random(1, kHeadDim);
  attune::Frequencies rope;
  Check(rope.InitForRope({.dim = kHeadDim, .base = 10000}));
  const attune::Layer layer{.qkv = &qkv,
                            .out = &out,
                            .q_norm = norm.data(),
                            .k_norm = norm.data(),
                            .rope = &rope};

  attune::KvCache cache;
  Check(cache.Init({.dtype = kDType,
                    .kv_heads = 1,
                    .head_dim = kHeadDim,
                    .capacity = kWindow + 256,
                    .kind = attune::CacheKind::kRing,
                    .window = kWindow}));
  attune::ThreadPool pool(2);
  attune::Buffer workspace;
  for (const int tokens : {1000, 1, 1}) {
    const attune::Sequence sequence{.q_len = tokens,
                                    .kv_len = cache.Length(0) + tokens};
    const attune::Problem problem{.kv_dtype = kDType,
                                  .heads = kHeads,
                                  .kv_heads = 1,
                                  .head_dim = kHeadDim,
                                  .window = kWindow,
                                  .sequences = {&sequence, 1},
                                  .cache = attune::CacheKind::kRing};
    const attune::LayerConfig config = attune::tuned::LookupLayer(
        problem, layer, pool.Workers(), attune::DeviceName());
    std::vector<float> values = Random(tokens, kModelDim);
    const attune::Matrix<float> x{values.data(), tokens, kModelDim};
    attune::LayerTimes times;
    Check(attune::AttendLayer(problem, layer, config, x, /*out=*/x, cache, pool,
                              workspace, &times));
    std::printf("%d on %d: projections %.3f ms, attention %.3f ms\n", tokens,
                cache.Length(0), 1000 * (times.qkv + times.out),
                1000 * times.attention);
  }
}
