// Each feature on each family, dtype and target, against the oracle.

#include <algorithm>
#include <limits>
#include <string_view>
#include <utility>

#include "gtest/gtest.h"
#include "kernels/cpu/cache_layout.h"
#include "tests/kernels/reference.h"
#include "tests/kernels/scenario.h"

namespace attune::test {
namespace {

class Accuracy : public testing::TestWithParam<DType> {
 protected:
  // A prefill, a decode step, and a chunk that continues a context.
  static Spec Mixed() {
    return {.problem = {.kv_dtype = GetParam(),
                        .heads = 4,
                        .kv_heads = 2,
                        .head_dim = 64},
            .sequences = {{.q_len = 50, .kv_len = 50},
                          {.q_len = 1, .kv_len = 301},
                          {.q_len = 19, .kv_len = 147}}};
  }

  // One decode step in which every head reads the same keys.
  static Spec Decode(int heads, int head_dim, int kv_len) {
    return {.problem = {.kv_dtype = GetParam(),
                        .heads = heads,
                        .kv_heads = 1,
                        .head_dim = head_dim},
            .sequences = {{.q_len = 1, .kv_len = kv_len}}};
  }

  static void Check(Spec spec) {
    const Scenario scenario(std::move(spec));
    EXPECT_TRUE(EveryKernelIsRight(scenario)) << "with random queries";
    scenario.ProbeEdges();
    EXPECT_TRUE(EveryKernelIsRight(scenario)) << "with probes";
  }
};

TEST_P(Accuracy, MasksAndWindows) {
  Spec spec = Mixed();
  for (const Mask mask : {Mask::kCausal, Mask::kNone}) {
    for (const int window : {0, 1, 16, 37}) {
      spec.problem.mask = mask;
      spec.problem.window = window;
      Check(spec);
    }
  }
}

TEST_P(Accuracy, Prefix) {
  Spec spec = Mixed();
  spec.sequences[0].prefix = 21;
  spec.sequences[2].prefix = 500;
  Check(spec);
  spec.problem.window = 9;
  Check(spec);
}

TEST_P(Accuracy, ScaleAndSoftCaps) {
  Spec spec = Mixed();
  spec.problem.scale = 0.1F;
  for (const float softcap : {0.0F, 1e-12F, 0.5F, 50.0F, 1e12F}) {
    spec.problem.softcap = softcap;
    Check(spec);
  }
}

TEST_P(Accuracy, EachScoreModifierAndAllTogether) {
  Spec all = Mixed();
  all.problem.softcap = 5;
  for (bool Spec::* modifier : {&Spec::bias, &Spec::alibi, &Spec::sinks}) {
    Spec one = Mixed();
    one.*modifier = all.*modifier = true;
    Check(one);
  }
  Check(all);
}

TEST_P(Accuracy, BroadcastBias) {
  Spec spec = Decode(/*heads=*/3, /*head_dim=*/32, /*kv_len=*/70);
  spec.bias = true;
  const Scenario scenario(spec);
  for (const int head : {1, 2}) {
    std::copy_n(scenario.bias.Row(0, 0, 0), 70, scenario.bias.Row(0, head, 0));
  }
  const Reference reference(scenario);
  SerialExecutor executor;
  Buffer workspace;
  for (const Config& config : EveryKernel()) {
    const Result result = scenario.BlankResult();
    Operands operands = scenario.OperandsFor(result);
    operands.bias = {.data = operands.bias.data};
    ASSERT_TRUE(IsOk(Attend(scenario.problem, config, operands, scenario.cache,
                            executor, workspace)));
    EXPECT_TRUE(reference.Accepts(result)) << Describe(config);
  }
}

// Some engines mask with the lowest float and not with -inf.
TEST_P(Accuracy, BiasOfTheLowestFloat) {
  Spec spec = Mixed();
  spec.bias = true;
  const Scenario scenario(spec);
  for (const auto [b, head, token] : scenario.Rows()) {
    float* row = scenario.bias.Row(b, head, token);
    std::replace(row, row + spec.sequences[b].kv_len, -kInf,
                 std::numeric_limits<float>::lowest());
  }
  EXPECT_TRUE(EveryKernelIsRight(scenario));
}

// The distance that all keys share must not swamp the scores' low bits.
TEST_P(Accuracy, AlibiFarFromTheKeys) {
  Spec spec = Mixed();
  spec.problem.mask = Mask::kNone;
  spec.alibi = true;
  spec.sequences[0].q_start = 100'000;
  spec.sequences[1].q_start = kMaxTokens;
  spec.sequences[2].q_start = -kMaxTokens;
  Check(spec);
}

TEST_P(Accuracy, NarrowestWidestAndUnequalDims) {
  Spec spec = Mixed();
  spec.sequences = {{.q_len = 17, .kv_len = 35}, {.q_len = 1, .kv_len = 70}};
  for (const auto& [head_dim, v_dim] :
       {std::pair{1, 1}, {576, 512}, {575, 576}, {192, 128}, {3, 81}}) {
    spec.problem.head_dim = head_dim;
    spec.problem.v_dim = v_dim;
    Check(spec);
  }
}

TEST_P(Accuracy, EmptyRows) {
  Spec spec = Mixed();
  spec.problem.window = 70;
  spec.sequences = {{.q_len = 40, .kv_len = 7},
                    {.q_len = 3, .kv_len = 0},
                    {.q_len = 0, .kv_len = 9},
                    {.q_len = 20, .kv_len = 90, .q_start = 150}};
  Check(spec);
  spec.sinks = true;
  Check(spec);
}

TEST_P(Accuracy, EveryRegisterTile) {
  for (int rows = 1; rows <= 12; ++rows) {
    // Seven panels of keys and of values leave a rest for each narrower tile.
    const Scenario scenario(Decode(rows, /*head_dim=*/109, /*kv_len=*/109));
    const Reference reference(scenario);
    for (const std::string_view target : Targets()) {
      const Config config{.target = target, .vtile = rows, .block_n = 128};
      EXPECT_TRUE(reference.Accepts(scenario.Run(config))) << Describe(config);
    }
  }
}

TEST_P(Accuracy, NoKeyIsLostAtAnyTileBlockOrSplitEdge) {
  constexpr int kTiles = 40;
  constexpr int kKeys = kTiles * cpu::kTileKeys - 3;
  const Scenario scenario(Decode(2 * kTiles, /*head_dim=*/128, kKeys));
  for (int tile = 0; tile < kTiles; ++tile) {
    const int first = tile * cpu::kTileKeys;
    scenario.Probe({0, 2 * tile, 0}, first);
    scenario.Probe({0, 2 * tile + 1, 0},
                   std::min(first + cpu::kTileKeys, kKeys) - 1);
  }
  EXPECT_TRUE(EveryKernelIsRight(scenario));
}

// After the probed key, each weight is below the last bit of the sum, and yet
// together they count.
TEST_P(Accuracy, ManySmallWeightsAfterALargeOne) {
  Spec spec = Decode(/*heads=*/4, /*head_dim=*/224, /*kv_len=*/65536);
  spec.problem.v_dim = 16;
  const Scenario scenario(spec);
  for (const RowIndex row : scenario.Rows()) scenario.Probe(row, row.head);
  EXPECT_TRUE(EveryKernelIsRight(scenario));
  EXPECT_TRUE(
      Reference(scenario).Accepts(scenario.Run({.target_parallelism = 2048})));
}

TEST_P(Accuracy, TheReferenceRejectsALostKey) {
  const Spec spec = Decode(/*heads=*/1, /*head_dim=*/128, /*kv_len=*/1000);
  Scenario scenario(spec);
  scenario.Probe({0, 0, 0}, 0);
  const Reference reference(scenario);
  scenario.problem.window = 999;
  EXPECT_FALSE(reference.Accepts(scenario.Run({})));
}

INSTANTIATE_TEST_SUITE_P(, Accuracy, testing::ValuesIn(kDTypes),
                         [](const testing::TestParamInfo<DType>& test) {
                           return Describe(test.param);
                         });

}  // namespace
}  // namespace attune::test
