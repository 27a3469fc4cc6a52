// What a call must not read has no effect, and what it must read always has.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include "gtest/gtest.h"
#include "tests/kernels/draw.h"
#include "tests/kernels/executors.h"
#include "tests/kernels/reference.h"
#include "tests/kernels/scenario.h"

namespace attune::test {
namespace {

// Exactly `bytes` to lend out. They read as NaN in every float format, and so
// does a guard behind them.
class PoisonedMemory {
 public:
  explicit PoisonedMemory(size_t bytes) : bytes_(bytes) {
    EXPECT_TRUE(IsOk(memory_.Reserve(bytes + kGuardBytes)));
    std::fill_n(memory_.data(), bytes + kGuardBytes, kPoison);
  }

  Buffer Lend() const { return Buffer({memory_.data(), bytes_}); }
  bool GuardIsIntact() const {
    return std::ranges::count(std::span(memory_.data() + bytes_, kGuardBytes),
                              kPoison) == kGuardBytes;
  }

 private:
  static constexpr int kGuardBytes = 8192;
  static constexpr std::byte kPoison{0xFF};

  size_t bytes_;
  Buffer memory_;
};

Spec Chunk(DType dtype) {
  return {
      .problem = {.kv_dtype = dtype, .heads = 2, .kv_heads = 1, .head_dim = 40},
      .sequences = {{.q_len = 20, .kv_len = 200, .q_start = 100}}};
}

TEST(Isolation, BorrowedMemoryOfTheStatedSizeMayHoldAnything) {
  for (uint32_t seed = 0; seed < Draws(150); ++seed) {
    Draw draw(seed);
    Scenario scenario(draw.AnySpecInAnyCache());
    const Config config = draw.AnyConfig();
    SCOPED_TRACE(Describe(scenario.spec) + "\n" + Describe(config));
    BackwardExecutor executor(draw.Between(1, 9));

    const PoisonedMemory for_cache(KvCache::Bytes(scenario.Shape()));
    const PoisonedMemory for_workspace(
        WorkspaceBytes(scenario.problem, config, executor.Workers()));
    scenario.FillCache(for_cache.Lend());
    Buffer workspace = for_workspace.Lend();
    ASSERT_TRUE(
        Reference(scenario).Accepts(scenario.Run(config, executor, workspace)));
    ASSERT_TRUE(for_cache.GuardIsIntact());
    ASSERT_TRUE(for_workspace.GuardIsIntact());
  }
}

TEST(Isolation, TilesThatAWindowHidesMayHoldNaN) {
  for (const DType dtype : kDTypes) {
    for (const Mask mask : {Mask::kCausal, Mask::kNone}) {
      Spec spec = Chunk(dtype);
      spec.problem.mask = mask;
      spec.problem.window = 21;
      Scenario scenario(spec);
      // The queries see keys 80..119, or 80..139 without the mask.
      const int end = mask == Mask::kCausal ? 128 : 144;
      for (int key = 0; key < 200; ++key) {
        if (key >= 80 && key < end) continue;
        std::fill_n(scenario.k.Row(0, 0, key), 40, kNaN);
        std::fill_n(scenario.v.Row(0, 0, key), 40, kNaN);
      }
      scenario.FillCache();
      EXPECT_TRUE(EveryKernelIsRight(scenario));
    }
  }
}

TEST(Isolation, AHiddenKeyMayHaveAnyScore) {
  for (const DType dtype : kDTypes) {
    for (const float poison : {kNaN, kInf}) {
      Spec spec = Chunk(dtype);
      spec.problem.window = 10;
      spec.bias = true;
      Scenario scenario(spec);
      // Hidden by the window, the bias and the causal mask.
      for (const int key : {90, 105, 120}) *scenario.k.Row(0, 0, key) = poison;
      for (const auto [b, head, token] : scenario.Rows()) {
        float* bias = scenario.bias.Row(b, head, token);
        bias[105] = -kInf;
        bias[90] = bias[120] = poison;
      }
      scenario.FillCache();
      EXPECT_TRUE(EveryKernelIsRight(scenario));
    }
  }
}

TEST(Isolation, ANaNScoreSpoilsItsOwnRowAndNoOther) {
  for (const DType dtype : kDTypes) {
    for (const float softcap : {0.0F, 30.0F}) {
      Spec spec = Chunk(dtype);
      spec.problem.softcap = softcap;
      Scenario scenario(spec);
      *scenario.q.Row(0, 1, 3) = kNaN;
      *scenario.k.Row(0, 0, 115) = kNaN;
      scenario.FillCache();
      for (const Config& config : EveryKernel()) {
        // Highway's emulated f16 has no NaN.
        if (dtype == DType::kF16 && config.target == "SSE2") continue;
        const Result result = scenario.Run(config);
        for (const auto [b, head, token] : scenario.Rows()) {
          ASSERT_EQ(std::isnan(*result.out.Row(b, head, token)),
                    (head == 1 && token == 3) || token >= 15)
              << Describe(spec) << "\n"
              << Describe(config) << " head=" << head << " token=" << token;
        }
      }
    }
  }
}

}  // namespace
}  // namespace attune::test
