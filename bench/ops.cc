// Times the ops on one row, in turn with a copy and with the arithmetic peak.

#include "attune/ops.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "attune/rotation.h"
#include "attune/sampling.h"
#include "bench/overhead.h"
#include "benchmark/benchmark.h"
#include "tuner/cpu/limits.h"
#include "tuner/errors.h"
#include "tuner/random_values.h"
#include "tuner/statistics.h"
#include "tuner/stopwatch.h"

namespace attune::bench {
namespace {

constexpr int kHeadDim = 256;

struct Rows {
  explicit Rows(size_t count) : size(count) {
    for (float** row : {&x, &y, &z, &original}) {
      // Staggered, or a load would seem to depend on a store to another row.
      *row = arrays.Add(count + 1024.0).data() + 256 * added++;
      SerialExecutor serial;
      tuner::FillNormal({*row, size}, kHeadDim, 0, 1, added, serial);
      for (float& value : std::span(*row, size)) {
        const uint32_t upper = std::bit_cast<uint32_t>(value) >> 16;
        value = std::bit_cast<float>(upper << 16 | upper);
      }
    }
    tuner::Require(rope.InitForRope({kHeadDim}));
    tuner::Require(embedding.InitForEmbedding(static_cast<int>(size)));
  }

  // Rows hold only values that are two bf16 as well.
  static BFloat16* Halves(float* row) {
    return reinterpret_cast<BFloat16*>(row);
  }

  size_t size;
  tuner::Arrays arrays;
  ptrdiff_t added = 0;
  float *x, *y, *z, *original;
  Frequencies rope;
  Frequencies embedding;
};

struct Op {
  const char* name;
  // For each element: the bytes read plus those written, and the vector
  // instructions of the method, without loads and stores.
  double bytes;
  double instructions;
  void (*run)(Rows& rows);
};

constexpr Op kOps[] = {
    {"rms_norm/f32", 12, 3, [](Rows& r) { RmsNorm(r.x, r.y, r.z, r.size); }},
    {"rms_norm/f32_in_place", 12, 3,
     [](Rows& r) { RmsNorm(r.x, r.z, r.x, r.size); }},
    {"rms_norm/bf16", 6, 7,
     [](Rows& r) {
       RmsNorm(Rows::Halves(r.x), Rows::Halves(r.y), Rows::Halves(r.z), r.size);
     }},
    {"rms_norm/bf16_in_place", 6, 7,
     [](Rows& r) {
       RmsNorm(Rows::Halves(r.x), Rows::Halves(r.z), Rows::Halves(r.x), r.size);
     }},
    {"rope", 8, 2,
     [](Rows& r) {
       tuner::Require(
           Rope(r.rope, 131072,
                {r.x, static_cast<int>(r.size / kHeadDim), kHeadDim}));
     }},
    {"position_embedding", 12, 15,
     [](Rows& r) {
       tuner::Require(AddPositionEmbedding(r.embedding, 131072,
                                           {r.x, 1, static_cast<int>(r.size)}));
     }},
    {"softmax", 8, 15, [](Rows& r) { Softmax(r.x, r.size); }},
    {"soft_cap", 8, 15, [](Rows& r) { SoftCap(r.x, r.size, 30); }},
    {"gelu", 8, 19, [](Rows& r) { Gelu(r.x, r.size); }},
    {"dot", 8, 1,
     [](Rows& r) { benchmark::DoNotOptimize(Dot(r.x, r.y, r.size)); }},
    {"scale", 8, 1, [](Rows& r) { Scale(r.x, r.size, -1); }},
    {"add_scaled", 12, 1, [](Rows& r) { AddScaled(r.y, r.x, r.size, 0.5); }},
    {"arg_max", 4, 1,
     [](Rows& r) { benchmark::DoNotOptimize(ArgMax(r.x, r.size)); }},
    {"top_40_sample", 4, 1,
     [](Rows& r) {
       Choosable room[40];
       Sampled sampled;
       const auto filter = [](size_t token) { return token != 0; };
       tuner::Require(
           Sample(TopK(r.x, r.size, room, filter), 0.7, 0.5, sampled));
     }},
};

// A round takes a few calls, as values that an op changes over and over would
// drift to where they are not typical.
void Time(benchmark::State& state, const Op& op) {
  Rows rows(state.range(0));
  const int calls =
      static_cast<int>(std::clamp<size_t>((1 << 20) / rows.size, 1, 32));
  const auto seconds_of = [&](const auto& call) {
    std::memcpy(rows.x, rows.original, sizeof(float) * rows.size);
    std::fill_n(rows.z, rows.size, 0);
    call();
    const tuner::Stopwatch clock;
    for (int i = 0; i < calls; ++i) {
      call();
      benchmark::ClobberMemory();
    }
    return clock.Seconds() / calls;
  };
  // As much traffic, over as much memory.
  const auto copied = static_cast<size_t>(op.bytes / 2 * rows.size);
  const std::span<float> spare = rows.arrays.Add(copied / 2.0 + 256);
  std::ranges::fill(spare, 1);
  SerialExecutor serial;
  std::vector<double> own, copy, limit;
  while (state.KeepRunning()) {
    own.push_back(seconds_of([&] { op.run(rows); }));
    state.SetIterationTime(own.back());
    copy.push_back(seconds_of(
        [&] { std::memcpy(&spare[spare.size() / 2], spare.data(), copied); }));
    const double peak = tuner::cpu::MeasurePeakFlops(DType::kF32, serial);
    limit.push_back(
        std::max(copy.back(), 2 * op.instructions * rows.size / peak));
  }
  state.counters["over_copy"] = tuner::MedianRatio(own, copy);
  state.counters["over_limit"] = tuner::MedianRatio(own, limit);
}

}  // namespace
}  // namespace attune::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  for (const attune::bench::Op& op : attune::bench::kOps) {
    // A model's width, a vocabulary, and more than the caches hold.
    benchmark::RegisterBenchmark(op.name, attune::bench::Time, op)
        ->Arg(4096)
        ->Arg(256 << 10)
        ->Arg(16 << 20)
        ->Iterations(15)
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond);
  }
  attune::bench::AddOverheads();
  benchmark::RunSpecifiedBenchmarks();
}
