#include "bench/overhead.h"

#include <array>

#include "attune/layer.h"
#include "attune/thread_pool.h"
#include "benchmark/benchmark.h"
#include "tuner/errors.h"

namespace attune::bench {
namespace {

using tuner::Require;

constexpr int kDim = 16;

struct Tiny {
  Tiny() {
    Require(cache.Init({.kv_heads = 1, .head_dim = kDim, .capacity = 1}));
    Require(qkv.Init({DType::kF32, 3 * kDim, kDim}));
    Require(square.Init({DType::kF32, kDim, kDim}));
    Require(rope.InitForRope({kDim}));
    Require(Append());
  }

  Status Append() {
    Require(cache.Truncate(0, 0));
    return cache.Append(0, 1, {x.data}, {x.data}, pool);
  }

  std::array<float, size_t{2} * kDim> values{};
  Matrix<float> x{values.data(), 1, kDim};
  Matrix<float> out{values.data() + kDim, 1, kDim};
  Sequence sequence{.q_len = 1, .kv_len = 1};
  Problem problem{
      .heads = 1, .kv_heads = 1, .head_dim = kDim, .sequences = {&sequence, 1}};
  ThreadPool pool{2};
  KvCache cache;
  Weights qkv;
  Weights square;
  Frequencies rope;
  Buffer workspace;
};

void Add(const char* name, Status (*call)(Tiny& t)) {
  benchmark::RegisterBenchmark(name, [call](benchmark::State& state) {
    Tiny tiny;
    while (state.KeepRunning()) Require(call(tiny));
  });
}

}  // namespace

void AddOverheads() {
  Add("overhead/append", [](Tiny& t) { return t.Append(); });
  Add("overhead/attend", [](Tiny& t) {
    return Attend(t.problem, {}, {{t.x.data}, {t.out.data}}, t.cache, t.pool,
                  t.workspace);
  });
  Add("overhead/multiply", [](Tiny& t) {
    return Multiply(t.square, {}, t.x, t.out, t.pool, t.workspace);
  });
  Add("overhead/rope", [](Tiny& t) { return Rope(t.rope, 1, t.x); });
  Add("overhead/layer", [](Tiny& t) {
    Require(t.cache.Truncate(0, 0));
    return AttendLayer(t.problem,
                       {.qkv = &t.qkv, .out = &t.square, .rope = &t.rope}, {},
                       t.x, t.out, t.cache, t.pool, t.workspace);
  });
}

}  // namespace attune::bench
