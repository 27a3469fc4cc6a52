#include "attune/kv_cache.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "kernels/cpu/cache_layout.h"
#include "tests/kernels/draw.h"
#include "tests/kernels/executors.h"
#include "tests/kernels/reference.h"
#include "tests/kernels/scenario.h"

namespace attune::test {
namespace {

using Words = std::vector<uint32_t>;

// The tiles that hold a key.
Words UsedWords(const KvCache& cache) {
  const cpu::CacheLayout layout(cache.shape());
  Words words;
  for (int b = 0; b < cache.shape().sequences; ++b) {
    for (int head = 0; head < cache.shape().kv_heads; ++head) {
      for (int key = 0; key < cache.Length(b); key += cpu::kTileKeys) {
        const uint32_t* tile = cache.words() + layout.TileOffset(b, head, key);
        words.insert(words.end(), tile, tile + layout.tile().Words());
      }
    }
  }
  return words;
}

// Packs the scenario's cache again, over all ones, `chunk` tokens at a time.
void Repack(Scenario& scenario, std::string_view target, int chunk,
            int workers = 1) {
  Buffer memory;
  ASSERT_TRUE(IsOk(memory.Reserve(KvCache::Bytes(scenario.Shape()))));
  std::fill_n(memory.data(), memory.size(), std::byte{0xFF});
  ASSERT_TRUE(IsOk(scenario.cache.Init(scenario.Shape(), std::move(memory))));
  BackwardExecutor executor(workers);
  for (int b = 0; const Sequence& sequence : scenario.spec.sequences) {
    for (int key = 0; key < sequence.kv_len; key += chunk) {
      ASSERT_TRUE(IsOk(scenario.cache.Append(
          b, std::min(chunk, sequence.kv_len - key),
          scenario.k.view().From(b, key), scenario.v.view().From(b, key),
          executor, target)));
    }
    ++b;
  }
}

Spec OddSpec(DType dtype) {
  return {
      .problem = {.kv_dtype = dtype,
                  .heads = 4,
                  .kv_heads = 2,
                  .head_dim = 37,
                  .v_dim = 21},
      .sequences = {{.q_len = 18, .kv_len = 77}, {.q_len = 1, .kv_len = 35}}};
}

// Two tokens whose keys and values are both {1, 2, 3} and {4, 5, 6}.
Words PackTwoTokens(DType dtype) {
  const float rows[] = {1, 2, 3, 4, 5, 6};
  const Tensor<const float> tensor = HeadMajor(rows, 1, 2, 3);
  SerialExecutor executor;
  KvCache cache;
  EXPECT_TRUE(IsOk(cache.Init(
      {.dtype = dtype, .kv_heads = 1, .head_dim = 3, .capacity = 2})));
  EXPECT_TRUE(IsOk(cache.Append(0, 2, tensor, tensor, executor)));
  return UsedWords(cache);
}

// Pads each row to 16 words, and the panels to `height` rows.
Words Panels(std::vector<Words> rows, int height) {
  rows.resize(height);
  Words words;
  for (Words& row : rows) {
    row.resize(cpu::kPanelWidth);
    words.insert(words.end(), row.begin(), row.end());
  }
  return words;
}

uint32_t Bits(float value) { return std::bit_cast<uint32_t>(value); }
uint32_t Pair(float low, float high) { return Bits(low) >> 16 | Bits(high); }

TEST(KvCache, F32TileIsTransposedKeysThenValues) {
  EXPECT_EQ(PackTwoTokens(DType::kF32), Panels({{Bits(1), Bits(4)},
                                                {Bits(2), Bits(5)},
                                                {Bits(3), Bits(6)},
                                                {Bits(1), Bits(2), Bits(3)},
                                                {Bits(4), Bits(5), Bits(6)}},
                                               /*height=*/3 + 16));
}

TEST(KvCache, BF16TilePairsValuesAlongTheSummedAxis) {
  EXPECT_EQ(PackTwoTokens(DType::kBF16),
            Panels({{Pair(1, 2), Pair(4, 5)},
                    {Pair(3, 0), Pair(6, 0)},
                    {Pair(1, 4), Pair(2, 5), Pair(3, 6)}},
                   /*height=*/2 + 8));
}

TEST(KvCache, F16TileHasRowsOfHalves) {
  // 1 to 6 are 3C00, 4000, 4200, 4400, 4500 and 4600.
  const auto row = [](Words first, const Words& second) {
    first.resize(cpu::kPanelWidth / 2);
    first.insert(first.end(), second.begin(), second.end());
    return first;
  };
  EXPECT_EQ(PackTwoTokens(DType::kF16),
            Panels({row({0x44003C00}, {0x45004000}), row({0x46004200}, {}),
                    row({0x40003C00, 0x4200}, {0x45004400, 0x4600})},
                   /*height=*/2 + 8));
}

TEST(KvCache, PackedBytesDependOnNoTargetChunkingOrWorkers) {
  for (uint32_t seed = 0; seed < Draws(80); ++seed) {
    Draw draw(seed);
    Scenario scenario(draw.AnySpec());
    const auto any_chunk = [&] {
      return draw.Between(1, draw.OneIn(2) ? 5 : 200);
    };
    const int first_chunk = any_chunk();
    Repack(scenario, /*target=*/{}, first_chunk);
    const Words whole = UsedWords(scenario.cache);
    for (const std::string_view target : Targets()) {
      // int8's statistics are those of the first chunks.
      const int chunk =
          scenario.problem.kv_dtype == DType::kInt8 ? first_chunk : any_chunk();
      Repack(scenario, target, chunk, /*workers=*/draw.Between(1, 9));
      ASSERT_TRUE(UsedWords(scenario.cache) == whole)
          << Describe(scenario.spec) << "\n"
          << target << " chunk=" << chunk;
    }
  }
}

TEST(KvCache, EveryTargetRoundsAwkwardValuesAlike) {
  using Limits = std::numeric_limits<float>;
  // The first two are ties, which go to the even neighbour.
  const std::vector<float> awkward = {
      0x1.01p0F, 0x1.03p0F, 1e-39F, -1e-39F, 0x1.FFFp-127F, Limits::min(),
      -0.0F,     kInf,      -kInf,  kNaN,    Limits::max()};
  Scenario scenario(OddSpec(DType::kBF16));
  std::ranges::copy(awkward, scenario.k.Row(0, 0, 0));
  std::ranges::copy(awkward, scenario.v.Row(0, 0, 1));
  scenario.FillCache();
  const Words best = UsedWords(scenario.cache);
  EXPECT_EQ(best[0], Pair(1, 0x1.04p0F));
  for (const std::string_view target : Targets()) {
    Repack(scenario, target, /*chunk=*/1);
    EXPECT_TRUE(UsedWords(scenario.cache) == best) << target;
  }
}

TEST(KvCache, F16SaturatesAndKeepsDenormalsOnEveryTarget) {
  Scenario scenario(OddSpec(DType::kF16));
  // The last two are ties, which go to the even neighbour.
  std::ranges::copy(std::vector{1e9F, -65520.0F, 0x1p-24F, -0x1.8p-23F,
                                0x1.002p0F, 0x1.006p0F},
                    scenario.v.Row(0, 0, 0));
  const ptrdiff_t values =
      cpu::CacheLayout(scenario.Shape()).tile().ValuePanelOffset(0);
  for (const std::string_view target : Targets()) {
    Repack(scenario, target, /*chunk=*/1);
    const uint32_t* words = scenario.cache.words() + values;
    EXPECT_EQ(Words(words, words + 3),
              (Words{0xFBFF7BFF, 0x80030001, 0x3C023C00}))
        << target;
  }
}

TEST(KvCache, EveryKernelReadsWhatAnyTargetWrote) {
  for (const DType dtype : kDTypes) {
    Scenario scenario(OddSpec(dtype));
    scenario.ProbeEdges();
    for (int chunk = 1; const std::string_view target : Targets()) {
      Repack(scenario, target, chunk);
      EXPECT_TRUE(EveryKernelIsRight(scenario)) << "written by " << target;
      chunk += 6;
    }
  }
}

TEST(KvCache, TruncateLeavesNoTraceOfTheDroppedTokens) {
  const std::vector<float> poison(kMaxHeadDim, kNaN);
  const Tensor<const float> dropped{.data = poison.data()};
  SerialExecutor executor;
  for (const DType dtype : kDTypes) {
    const Scenario scenario(OddSpec(dtype));
    const auto append = [&](KvCache& cache, int tokens) {
      const int from = cache.Length(1);
      return IsOk(cache.Append(1, tokens, scenario.k.view().From(1, from),
                               scenario.v.view().From(1, from), executor));
    };
    for (int kept = 0; kept <= 33; ++kept) {
      SCOPED_TRACE(kept);
      KvCache truncated;
      KvCache direct;
      for (KvCache* cache : {&truncated, &direct}) {
        ASSERT_TRUE(IsOk(cache->Init(scenario.Shape())));
        if (dtype == DType::kInt8) {
          ASSERT_TRUE(
              IsOk(cache->SetKeyStatistics(1, scenario.cache.StatisticsOf(1))));
        }
        ASSERT_TRUE(append(*cache, kept));
      }
      ASSERT_TRUE(IsOk(truncated.Append(1, 40, dropped, dropped, executor)));
      ASSERT_TRUE(IsOk(truncated.Truncate(1, kept)));
      EXPECT_EQ(truncated.Length(1), kept);
      EXPECT_TRUE(UsedWords(truncated) == UsedWords(direct));

      ASSERT_TRUE(append(truncated, 2));
      ASSERT_TRUE(append(direct, 2));
      EXPECT_TRUE(UsedWords(truncated) == UsedWords(direct));
    }
  }
}

TEST(KvCache, InitEmptiesItAndFillsInVDim) {
  Scenario scenario(OddSpec(DType::kF32));
  ASSERT_TRUE(
      IsOk(scenario.cache.Init({.kv_heads = 1, .head_dim = 5, .capacity = 9})));
  EXPECT_EQ(scenario.cache.Length(0), 0);
  EXPECT_EQ(scenario.cache.shape().v_dim, 5);
}

TEST(KvCache, BytesOfTheLargestShapeDoNotOverflow) {
  EXPECT_EQ(KvCache::Bytes({.sequences = kMaxBatch,
                            .kv_heads = kMaxHeads,
                            .head_dim = kMaxHeadDim,
                            .capacity = kMaxTokens}),
            sizeof(float) * 2 * kMaxHeadDim << (16 + 10 + 24));
}

TEST(KvCache, MovingTakesTheTokensAndLeavesNoSequences) {
  Scenario scenario(OddSpec(DType::kF32));
  KvCache moved(std::move(scenario.cache));
  ASSERT_EQ(scenario.cache.shape().sequences, 0);
  EXPECT_FALSE(scenario.cache.Truncate(0, 0).ok());

  scenario.cache = std::move(moved);
  EXPECT_TRUE(Reference(scenario).Accepts(scenario.Run({})));
}

}  // namespace
}  // namespace attune::test
