// Particular promises of the Hopper kernel, on the harness, which has four SMs.

#include "tests/cuda/experiment.h"
#include "tuner/checker.h"
#include "tuner/workload_spec.h"

namespace attune::tuner::cuda::test {
namespace {

using attune::cuda::HopperTiling;
using attune::cuda::Overlap;

constexpr int kRowBytes = 64 * 2;
constexpr HopperTiling kAlone{128, 32, 64, 3, 1, 1, Overlap::kBoth, false};
constexpr HopperTiling kPaired{128, 32, 64, 3, 1, 2, Overlap::kBoth, false};

std::string FaultOn(const std::string& spec, const HopperTiling& tiling,
                    int target_parallelism) {
  Emulator emulator;
  return Experiment(ParseWorkload("head_dim=64," + spec), DType::kBF16)
      .FaultOf(emulator, HopperCandidate(tiling, target_parallelism));
}

// Seven heads leave the last section of the schedule wider than the others.
TEST(HopperKernel, DoesEveryTaskWhenTheyOutnumberTheBlocks) {
  for (const HopperTiling& tiling : {kAlone, kPaired}) {
    EXPECT_EQ(FaultOn("heads=21,kv_heads=7,q_len=90,kv_len=90", tiling, 1), "");
    EXPECT_EQ(
        FaultOn("batch=3,heads=8,kv_heads=1,q_len=50,kv_len=50", tiling, 1),
        "");
  }
}

TEST(HopperKernel, GoesOnAfterTasksWithNoRowsOrNoKeys) {
  Workload workload = ParseWorkload("heads=4,kv_heads=2,head_dim=64,kv_len=1");
  workload.sequences.clear();
  for (const auto& [q_len, kv_len] :
       {std::pair{1, 0}, {0, 9}, {140, 20}, {3, 0}, {0, 0}, {1, 40}}) {
    workload.sequences.push_back({.q_len = q_len, .kv_len = kv_len});
  }
  Emulator emulator;
  Experiment experiment(workload, DType::kBF16);
  for (const HopperTiling& tiling : {kAlone, kPaired}) {
    EXPECT_EQ(experiment.FaultOf(emulator, HopperCandidate(tiling, 1)), "");
  }
}

TEST(HopperKernel, MergesManySplitsOfWhichMostAreEmpty) {
  for (const HopperTiling& tiling : {kAlone, kPaired}) {
    EXPECT_EQ(FaultOn("heads=4,kv_heads=1,q_len=9,kv_len=500:70:1,sinks=1",
                      tiling, 90),
              "");
  }
}

// Random scores seldom outgrow the first block's. Under ALiBi they keep rising,
// so outputs are rescaled while other products are on their way.
TEST(HopperKernel, RescalesUnderEveryOverlap) {
  for (const Overlap overlap :
       {Overlap::kNone, Overlap::kTurns, Overlap::kAhead, Overlap::kBoth}) {
    HopperTiling tiling = kAlone;
    tiling.overlap = overlap;
    EXPECT_EQ(
        FaultOn("heads=16,kv_heads=1,q_len=8,kv_len=200,alibi=1", tiling, 1),
        "");
  }
}

// The slots past each length hold NaN, and lie inside the array that TMA reads.
TEST(HopperKernel, ReadsNoSlotPastALength) {
  for (const HopperTiling& tiling : {kAlone, kPaired}) {
    Emulator emulator;
    Experiment experiment(
        ParseWorkload("heads=1,head_dim=64,q_len=1,kv_len=100:1:31:32:33"),
        DType::kBF16);
    EXPECT_EQ(experiment.FaultOf(emulator, HopperCandidate(tiling, 1)), "");
    // A cluster reads each key and value once, and each block its tile of Q.
    EXPECT_EQ(
        TheMachine().bytes_copied,
        (2 * (100 + 1 + 31 + 32 + 33) + 5 * 128 * tiling.cluster) * kRowBytes);
  }
}

TEST(HopperKernel, ReadsNoKeyBeforeTheWindow) {
  Emulator emulator;
  Experiment experiment(
      ParseWorkload("heads=1,head_dim=64,q_len=6,kv_len=300,window=70"),
      DType::kBF16);
  EXPECT_EQ(experiment.FaultOf(emulator, HopperCandidate(kAlone, 1)), "");
  EXPECT_EQ(TheMachine().bytes_copied, (2 * (70 + 5) + 128) * kRowBytes);
}

TEST(HopperKernel, GivesTheSameBitsUnderAnySchedule) {
  Emulator emulator;
  Experiment experiment(
      ParseWorkload("heads=6,kv_heads=3,head_dim=64,q_len=70,kv_len=150"),
      DType::kBF16);
  EXPECT_TRUE(experiment.IsRepeatable(emulator, HopperCandidate(kAlone, 1)));
  EXPECT_TRUE(experiment.IsRepeatable(emulator, HopperCandidate(kPaired, 18)));
}

TEST(HopperKernel, RefusesABias) {
  Emulator emulator;
  Experiment experiment(ParseWorkload("heads=1,head_dim=64,q_len=40"),
                        DType::kBF16);
  experiment.AddBias();
  EXPECT_ANY_THROW(experiment.Run(emulator, HopperCandidate(kAlone, 1)));
  EXPECT_EQ(TheMachine().bytes_copied, 0);
}

// Its probe rows would show a single key lost at the edge of a block or split.
TEST(HopperKernel, PassesTheTunersCheck) {
  Emulator emulator;
  Experiment experiment(
      ParseWorkload("heads=4,kv_heads=1,head_dim=64,q_len=70,kv_len=300"),
      DType::kBF16);
  EXPECT_EQ(experiment.Check(emulator, HopperCandidate(kPaired, 12)).fault, "");
}

}  // namespace
}  // namespace attune::tuner::cuda::test
