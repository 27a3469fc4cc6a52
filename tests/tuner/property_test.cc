// What must hold for every workload, on seeded draws.

#include <cstdint>
#include <random>
#include <tuple>

#include "gtest/gtest.h"
#include "tuner/checker.h"
#include "tuner/cpu/backend.h"
#include "tuner/dtypes.h"
#include "tuner/workload_spec.h"

namespace attune::tuner::test {
namespace {

class Draw {
 public:
  explicit Draw(uint32_t seed) : engine_(seed) {}

  // The standard's distributions differ between libraries; its engines do not.
  int Between(int low, int high) {
    return low + static_cast<int>(engine_() % (high - low + 1));
  }
  bool OneIn(int times) { return Between(1, times) == 1; }

  // Small enough for the oracle to take milliseconds.
  Workload AnyWorkload(int max_dim) {
    Workload workload;
    workload.kv_heads = Between(1, 2);
    workload.heads = workload.kv_heads * Between(1, 3);
    workload.head_dim = Between(1, max_dim);
    workload.v_dim = OneIn(2) ? workload.head_dim : Between(1, max_dim);
    if (OneIn(3)) workload.mask = Mask::kNone;
    if (OneIn(3)) workload.window = Between(1, OneIn(2) ? 8 : 100);
    if (OneIn(3)) workload.scale = 7.0 / Between(1, 1000);
    if (OneIn(3)) workload.softcap = Between(1, 150) / 3.0;
    workload.sinks = OneIn(4);
    workload.alibi = OneIn(4);
    for (int b = OneIn(2) ? 1 : Between(2, 3); b > 0; --b) {
      workload.sequences.push_back({.q_len = OneIn(2) ? 1 : Between(2, 24),
                                    .kv_len = Between(1, OneIn(3) ? 8 : 150),
                                    .prefix = OneIn(4) ? Between(1, 60) : 0});
    }
    return workload;
  }

 private:
  std::mt19937 engine_;
};

// The default of each family, and a few other candidates.
void ExpectAccepted(const Workload& workload, uint32_t seed, Backend& backend) {
  Draw draw(seed);
  const Inputs inputs(workload, seed, backend.HostThreads());
  Checker checker(workload, inputs, seed, backend.HostThreads());
  for (const DType dtype : {DType::kF32, DType::kBF16}) {
    const DTypeInfo& info = InfoOf(dtype);
    const Problem problem = workload.ToProblem(info.dtype);
    const Space space(backend.Families(problem), {});
    const auto stage = backend.Prepare(problem, inputs.tensors());
    std::vector<size_t> ids = space.starts();
    ids.push_back(draw.Between(0, space.size() - 1));
    for (const size_t id : ids) {
      ASSERT_EQ(checker.Check(*stage->MakeTrial(space[id]), info.dtype).fault,
                "")
          << FormatWorkload(workload) << " " << info.name << " seed=" << seed
          << " " << ToString(space[id]);
    }
  }
}

TEST(Property, CorrectKernelsPassTheCheck) {
  const auto backend = cpu::MakeBackend(/*threads=*/1);
  for (uint32_t seed = 0; seed < 200; ++seed) {
    const int max_dim = seed % 10 == 0 ? kMaxHeadDim : 80;
    ExpectAccepted(Draw(seed).AnyWorkload(max_dim), seed, *backend);
  }
}

// Few terms average no rounding out, so these come closest to the bounds.
TEST(Property, CorrectKernelsPassTheCheckWithTinyHeads) {
  const auto backend = cpu::MakeBackend(/*threads=*/1);
  for (uint32_t seed = 0; seed < 500; ++seed) {
    ExpectAccepted(Draw(seed).AnyWorkload(/*max_dim=*/20), seed, *backend);
  }
}

TEST(Property, CorrectKernelsPassTheCheckOnASingleRow) {
  const auto backend = cpu::MakeBackend(/*threads=*/1);
  for (uint32_t seed = 0; seed < 1000; ++seed) {
    Draw draw(seed);
    Workload workload = draw.AnyWorkload(/*max_dim=*/20);
    workload.heads = workload.kv_heads = 1;
    workload.sequences = {{.q_len = 1, .kv_len = draw.Between(1, 30)}};
    ExpectAccepted(workload, seed, *backend);
  }
}

// One narrow row, whose error varies the most from seed to seed.
TEST(Property, CorrectKernelsPassTheCheckOnTheNoisiestShapes) {
  const auto backend = cpu::MakeBackend(/*threads=*/1);
  for (const int v_dim : {1, 8, 16}) {
    const Workload workload = ParseWorkload(
        fmt::format("heads=1,head_dim=1,v_dim={},kv_len=40", v_dim));
    for (uint32_t seed = 0; seed < 1500; ++seed) {
      ExpectAccepted(workload, seed, *backend);
    }
  }
}

TEST(Property, CorrectKernelsPassTheCheckAtTheEndsOfEachRange) {
  const auto backend = cpu::MakeBackend(/*threads=*/1);
  for (const char* rest :
       {"scale=1e-12", "scale=1e12", "softcap=1e-12", "softcap=1e12",
        "window=1", "window=16777216,mask=none", "prefix=16777216"}) {
    ExpectAccepted(
        ParseWorkload(fmt::format("heads=2,head_dim=32,q_len=40,{}", rest)),
        /*seed=*/1, *backend);
  }
}

auto Fields(const Workload& w) {
  std::vector<std::tuple<int, int, int>> lengths;
  lengths.reserve(w.sequences.size());
  for (const Sequence& s : w.sequences) {
    lengths.emplace_back(s.q_len, s.kv_len, s.prefix);
  }
  return std::tuple(w.heads, w.kv_heads, w.head_dim, w.v_dim, w.mask, w.window,
                    w.scale, w.softcap, w.sinks, w.alibi, lengths);
}

TEST(Property, AFormattedWorkloadParsesToItself) {
  for (uint32_t seed = 0; seed < 2000; ++seed) {
    Workload workload = Draw(seed).AnyWorkload(kMaxHeadDim);
    if (seed % 4 == 0) workload.sequences = {3, workload.sequences[0]};
    const std::string spec = FormatWorkload(workload);
    ASSERT_TRUE(Fields(ParseWorkload(spec)) == Fields(workload)) << spec;
  }
}

bool IsVisible(const Workload& w, const Sequence& sequence, int i, int j) {
  const int p = sequence.kv_len - sequence.q_len + i;
  if (w.mask == Mask::kCausal && j > p && j >= sequence.prefix) return false;
  if (w.window == 0) return true;
  return j > p - w.window && (w.mask == Mask::kCausal || j < p + w.window);
}

TEST(Property, WorkCountsTheVisiblePairsAndKeys) {
  for (uint32_t seed = 0; seed < 2000; ++seed) {
    const Workload w = Draw(seed).AnyWorkload(kMaxHeadDim);
    double pairs = 0;
    double keys = 0;
    for (const Sequence& sequence : w.sequences) {
      for (int j = 0; j < sequence.kv_len; ++j) {
        int viewers = 0;
        for (int i = 0; i < sequence.q_len; ++i) {
          viewers += IsVisible(w, sequence, i, j);
        }
        pairs += viewers;
        keys += viewers > 0;
      }
    }
    const double values = keys * w.kv_heads * (w.head_dim + w.v_dim);
    const Work f32 = WorkOf(w.ToProblem(DType::kF32));
    SCOPED_TRACE(FormatWorkload(w));
    ASSERT_EQ(f32.flops, 2 * w.heads * (w.head_dim + w.v_dim) * pairs);
    ASSERT_EQ(f32.bytes, 4 * values);
    ASSERT_EQ(WorkOf(w.ToProblem(DType::kBF16)).bytes, 2 * values);
  }
}

}  // namespace
}  // namespace attune::tuner::test
