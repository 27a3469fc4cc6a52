// The header that is exported from made_up.jsonl, where each winner has its own
// block_n.

#include "tuned.h"  // First, to show that it is self-contained.

#include <array>
#include <random>
#include <string_view>

#include "gtest/gtest.h"

namespace attune::tuned {
namespace {

constexpr Shape Llama(int q_len, int kv_len, DType dtype = DType::kBF16) {
  return {dtype, /*heads=*/32, /*kv_heads=*/8, /*head_dim=*/128, q_len, kv_len};
}

static_assert(__cplusplus == 201703L);
static_assert(Lookup(Llama(512, 512)).match == Match::kExact);
static_assert(Lookup(Llama(500, 700)).config.block_n == 256);

TEST(Lookup, GivesTheSweptConfigFromTheLatestRun) {
  const Choice choice = Lookup(Llama(512, 512), 4, "CPU A");
  ASSERT_EQ(choice.match, Match::kExact);
  EXPECT_EQ(choice.entry->name, "prefill");
  EXPECT_EQ(choice.config.family, "flash");
  EXPECT_EQ(choice.config.target, "AVX2");
  EXPECT_EQ(choice.config.vtile, 6);
  EXPECT_EQ(choice.config.target_parallelism, 8);
  EXPECT_EQ(choice.config.block_m, 96);
  EXPECT_EQ(choice.config.block_n, 256);
  EXPECT_EQ(choice.config.block_d, 64);
}

TEST(Lookup, KeepsDevicesAndDTypesApart) {
  EXPECT_EQ(Lookup(Llama(1, 4096), 4, "CPU A").config.block_n, 32);
  EXPECT_EQ(Lookup(Llama(1, 4096), 4, "CPU B").config.block_n, 512);
  EXPECT_EQ(Lookup(Llama(1, 4096, DType::kF32), 4, "CPU A").config.block_n, 48);
  EXPECT_EQ(Lookup(Llama(1, 4096, DType::kF32), 4, "CPU B").match,
            Match::kDefault);
  EXPECT_EQ(Lookup(Llama(1, 4096), 4, "CPU C").match, Match::kDefault);
}

TEST(Lookup, WindowAndCapArePartOfTheKey) {
  Shape shape = Llama(1, 4096);
  shape.window = 1024;
  EXPECT_EQ(Lookup(shape, 4, "CPU A").match, Match::kNearest);
  shape.softcap = 0.1F;
  EXPECT_EQ(Lookup(shape, 4, "CPU A").match, Match::kExact);
  EXPECT_EQ(Lookup(shape, 4, "CPU A").config.block_n, 80);
}

TEST(Lookup, TheKindOfCacheIsPartOfTheKey) {
  Shape shape = Llama(1, 4096);
  EXPECT_EQ(Lookup(shape, 4, "CPU A").match, Match::kExact);
  for (const CacheKind cache : {CacheKind::kRing, CacheKind::kPlain}) {
    shape.cache = cache;
    EXPECT_EQ(Lookup(shape, 4, "CPU A").match, Match::kNearest);
  }
}

TEST(Lookup, AdaptsANeighboursConfig) {
  const Choice choice = Lookup(Llama(2, 5000), /*threads=*/8, "CPU A");
  ASSERT_EQ(choice.match, Match::kNearest);
  EXPECT_EQ(choice.config.block_n, 32);
  EXPECT_EQ(choice.config.target_parallelism, 32);
  // These covered all of the swept problem, so they set no limit here.
  EXPECT_EQ(choice.config.block_m, 0);
  EXPECT_EQ(choice.config.block_d, 0);
}

TEST(Lookup, FallsBackToTheDefaultFarFromAnySweep) {
  const Choice choice = Lookup(Llama(512, 512), 4, "CPU B");
  EXPECT_EQ(choice.match, Match::kDefault);
  EXPECT_EQ(choice.entry, nullptr);
  EXPECT_EQ(choice.config.family, "");
  EXPECT_EQ(choice.config.block_n, 0);
  EXPECT_EQ(Lookup(Shape{}).match, Match::kDefault);
}

TEST(Lookup, ReadsAProblemAndSkipsItsIdleSequences) {
  struct Sequence {
    int q_len, kv_len, prefix;
  };
  struct Problem {
    int kv_dtype = 1, heads = 32, kv_heads = 8, head_dim = 128, v_dim = 0;
    int mask = 0, window = 0, page_size = 0, cache = 0;
    float softcap = 0;
    std::array<Sequence, 3> sequences = {{{1, 100, 0}, {0, 7, 0}, {3, 900, 0}}};
  } problem;
  EXPECT_EQ(Lookup(problem).match, Match::kExact);
  EXPECT_EQ(Lookup(problem).config.block_n, 112);
  problem.sequences[0].kv_len = 200;
  EXPECT_EQ(Lookup(problem).match, Match::kNearest);
}

struct GpuProblem {
  int kv_dtype = 1, heads = 32, kv_heads = 8, head_dim = 128, v_dim = 0;
  int mask = 0, window = 0, page_size = 0;
  float softcap = 0;
  int batch = 1, max_q_len = 1, max_kv_len = 4096, total_q_len = 0;
};

TEST(Lookup, KeepsTheBackEndsApart) {
  EXPECT_EQ(Lookup(Llama(1, 4096)).config.family, "flash");
  EXPECT_EQ(Lookup(GpuProblem(), "CPU A").match, Match::kDefault);
  const Choice choice = Lookup(GpuProblem());
  EXPECT_EQ(choice.match, Match::kExact);
  EXPECT_EQ(choice.config.block_n, 128);
  EXPECT_EQ(choice.config.warps, 4);
  EXPECT_EQ(choice.config.stages, 4);
  EXPECT_EQ(choice.config.occupancy, 1);
}

TEST(Lookup, OnAGpuGivesOnlyAKernelThatCanRunTheProblem) {
  GpuProblem problem;
  problem.batch = 500;
  problem.max_kv_len = 1 << 20;
  EXPECT_EQ(Lookup(problem, "GPU A").match, Match::kNearest);
  EXPECT_EQ(Lookup(problem, "GPU A").config.block_m, 16);
  problem.max_q_len = 30;
  EXPECT_EQ(Lookup(problem, "GPU A").config.block_m, 128);
  problem.page_size = 16;
  EXPECT_EQ(Lookup(problem, "GPU A").match, Match::kDefault);
}

TEST(Lookup, OnAGpuNeedsOnlyTheLongestKeys) {
  GpuProblem problem;
  problem.kv_dtype = static_cast<int>(DType::kFP8);
  problem.page_size = 16;
  problem.batch = 2;
  EXPECT_EQ(Lookup(problem).match, Match::kExact);
}

TEST(Lookup, HoldsTheAxesOfAnyFamily) {
  constexpr Config kConfig =
      Lookup(Shape{DType::kBF16, 3, 3, 48, 1, 80}, 2, "CPU D").config;
  static_assert(kConfig.Other("unroll").number == 3);
  EXPECT_EQ(kConfig.Other("order").text, R"(a"b)");
  EXPECT_EQ(kConfig.Other("absent").number, 0);
  EXPECT_EQ(kConfig.block_m, 8);
}

// int8 is faster but too coarse, and bf16 is faster only by 1%.
TEST(Lookup, RecommendsTheFastestDTypeWithinTheError) {
  EXPECT_EQ(RecommendedDType({DType::kF32, 3, 3, 48, 1, 77}, 2, "CPU D"),
            DType::kF16);
  EXPECT_EQ(RecommendedDType({DType::kF32, 3, 3, 48, 1, 78}, 2, "CPU D"),
            std::nullopt);
}

TEST(Lookup, NamesStayText) {
  const Choice choice = Lookup(Shape{DType::kF32, 2, 2, 8, 1, 8});
  ASSERT_EQ(choice.match, Match::kExact);
  EXPECT_EQ(choice.entry->name, R"("};*/ %ENTRIES% ??/ </script> é1\)");
  EXPECT_EQ(choice.config.family, "three_pass");
}

TEST(Lookup, NeverCrossesDeviceOrDTypeOnRandomShapes) {
  std::mt19937 random(7);
  const auto up_to = [&](int max) {
    return std::uniform_int_distribution<int>(1, max)(random);
  };
  int matched = 0;
  for (int i = 0; i < 2000; ++i) {
    Shape shape = Llama(up_to(1 << up_to(10)), up_to(1 << up_to(15)),
                        static_cast<DType>(i % 2));
    shape.batch = up_to(4);
    const std::string_view device = up_to(2) == 1 ? "CPU A" : "CPU B";
    const Choice choice = Lookup(shape, up_to(16), device);
    if (choice.match == Match::kDefault) continue;
    ++matched;
    ASSERT_EQ(choice.entry->device, device);
    ASSERT_EQ(choice.entry->shape.kv_dtype, shape.kv_dtype);
    ASSERT_GE(choice.config.target_parallelism, 1);
  }
  EXPECT_GT(matched, 100);
}

TEST(LookupProduct, GivesTheSweptConfig) {
  constexpr ProductChoice kVector =
      LookupProduct({DType::kBF16, 4096, 2048}, 4, "CPU A");
  ASSERT_EQ(kVector.match, Match::kExact);
  EXPECT_EQ(kVector.config.target, "AVX2");
  EXPECT_EQ(kVector.config.block_n, 32);
  EXPECT_EQ(kVector.config.block_d, 512);
  EXPECT_EQ(kVector.config.prefetch_streams, 2);
  EXPECT_TRUE(kVector.config.streaming_stores);
  EXPECT_EQ(LookupProduct({DType::kBF16, 4096, 2048, 1, ProductForm::kGated})
                .config.block_n,
            48);
  EXPECT_EQ(LookupProduct({DType::kBF16, 6144, 4096, 512}).config.block_m, 512);
}

TEST(LookupProduct, FallsBackToASimilarOneAndThenToTheDefault) {
  const ProductChoice near = LookupProduct({DType::kBF16, 4096, 4096, 1000});
  ASSERT_EQ(near.match, Match::kNearest);
  EXPECT_EQ(near.config.vtile, 5);
  EXPECT_EQ(near.config.block_m, 0) << "512 only meant all the tokens";
  EXPECT_EQ(LookupProduct({DType::kBF16, 4096, 2048}, 8).match,
            Match::kNearest);
  EXPECT_EQ(LookupProduct({DType::kF32, 4096, 2048}).match, Match::kDefault);
  EXPECT_EQ(LookupProduct({DType::kBF16, 4096, 2048, 2}).match,
            Match::kDefault);
  EXPECT_EQ(LookupProduct({DType::kBF16, 100, 2048}).match, Match::kDefault);
  EXPECT_EQ(LookupProduct({DType::kBF16, 4096, 2048}, 4, "CPU Z").match,
            Match::kDefault);
}

}  // namespace
}  // namespace attune::tuned
