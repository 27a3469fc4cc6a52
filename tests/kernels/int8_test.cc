// int8 on keys like a real model's: with large offsets and outlier channels.

#include <algorithm>
#include <cmath>
#include <complex>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "tests/kernels/reference.h"
#include "tests/kernels/scenario.h"

namespace attune::test {
namespace {

constexpr int kKvHeads = 2;
constexpr int kKeys = 700;

class Int8 : public testing::TestWithParam<int> {
 protected:
  static int Dim() { return GetParam(); }

  // Rescales channels so that every score stays as it was, and then adds an
  // offset to the keys, which moves a row's scores all alike.
  void Distort(float outlier_gain, float offset) {
    std::mt19937 engine(1);
    for (int head = 0; head < kKvHeads; ++head) {
      float* const centres = &centre[size_t{1} * head * Dim()];
      float* const spreads = &spread[size_t{1} * head * Dim()];
      for (int i = 0; i < 4; ++i) spreads[13 * i + head] = outlier_gain;
      std::generate_n(centres, Dim(), [&] {
        return offset * (static_cast<float>(engine() % 201) / 100 - 1);
      });
      for (int key = 0; key < kKeys; ++key) {
        float* k = scenario.k.Row(0, head, key);
        for (int d = 0; d < Dim(); ++d) k[d] = k[d] * spreads[d] + centres[d];
      }
    }
    for (const auto [b, head, token] : scenario.Rows()) {
      float* q = scenario.q.Row(b, head, token);
      for (int d = 0; d < Dim(); ++d) q[d] /= spread[head / 2 * Dim() + d];
    }
  }

  void Refill(int chunk, KeyStatistics statistics = {}) {
    KvCache& cache = scenario.cache;
    ASSERT_TRUE(IsOk(cache.Truncate(0, 0)));
    ASSERT_TRUE(IsOk(cache.SetKeyStatistics(0, statistics)));
    for (int key = 0; key < kKeys; key += chunk) {
      ASSERT_TRUE(IsOk(cache.Append(0, std::min(chunk, kKeys - key),
                                    scenario.k.view().From(0, key),
                                    scenario.v.view().From(0, key), executor)));
    }
  }

  void ExpectRightHoweverFilled() {
    for (const int chunk : {kKeys, 7, 1}) {
      Refill(chunk);
      EXPECT_TRUE(EveryKernelIsRight(scenario)) << "in chunks of " << chunk;
    }
    Refill(/*chunk=*/1, {centre.data(), spread.data()});
    EXPECT_TRUE(EveryKernelIsRight(scenario)) << "with given statistics";
  }

  Scenario scenario{{.problem = {.kv_dtype = DType::kInt8,
                                 .heads = 2 * kKvHeads,
                                 .kv_heads = kKvHeads,
                                 .head_dim = Dim()},
                     .sequences = {{.q_len = 20, .kv_len = kKeys}}}};
  std::vector<float> centre = std::vector<float>(size_t{kKvHeads} * Dim(), 0);
  std::vector<float> spread = std::vector<float>(size_t{kKvHeads} * Dim(), 1);
  SerialExecutor executor;
};

TEST_P(Int8, LargeOffsets) {
  Distort(/*outlier_gain=*/1, /*offset=*/100);
  ExpectRightHoweverFilled();
}

TEST_P(Int8, FourOutlierChannels) {
  Distort(/*outlier_gain=*/10, /*offset=*/0);
  ExpectRightHoweverFilled();
}

TEST_P(Int8, BothWithProbes) {
  scenario.ProbeEdges();
  Distort(/*outlier_gain=*/10, /*offset=*/100);
  ExpectRightHoweverFilled();
}

// The cap sees the offset's part of a score too.
TEST_P(Int8, OffsetsUnderASoftCap) {
  scenario.problem.softcap = 30;
  Distort(/*outlier_gain=*/10, /*offset=*/10);
  ExpectRightHoweverFilled();
}

TEST_P(Int8, WouldMissItsBoundWithoutStatistics) {
  const std::vector<float> zeros = centre;
  const std::vector<float> ones = spread;
  Distort(/*outlier_gain=*/10, /*offset=*/0);
  Refill(kKeys, {zeros.data(), ones.data()});
  EXPECT_FALSE(Reference(scenario).Accepts(scenario.Run({})));
}

TEST_P(Int8, ARejectedFirstDraftLeavesNoTraceInTheStatistics) {
  const Result direct = scenario.Run({});
  const std::vector<float> poison(Dim(), kNaN);
  const Tensor<const float> draft{.data = poison.data()};
  KvCache& cache = scenario.cache;
  ASSERT_TRUE(IsOk(cache.Truncate(0, 5)));
  ASSERT_TRUE(IsOk(cache.Append(0, 30, draft, draft, executor)));
  ASSERT_TRUE(IsOk(cache.Truncate(0, 5)));
  ASSERT_TRUE(IsOk(cache.Append(0, kKeys - 5, scenario.k.view().From(0, 5),
                                scenario.v.view().From(0, 5), executor)));
  EXPECT_TRUE(scenario.Run({}).SameBits(direct));
}

// As under left padding. Only the position embedding then moves a channel: a
// rotary one, over all channels or a quarter of them.
TEST_P(Int8, OneTokenRepeatedAtTheStart) {
  for (int head = 0; head < kKvHeads; ++head) {
    const int rotated = head == 0 ? Dim() : Dim() / 4;
    const float* first = scenario.k.Row(0, head, 0);
    for (int key = 1; key < 24; ++key) {
      float* k = scenario.k.Row(0, head, key);
      std::copy_n(first, Dim(), k);
      for (int d = 0; d < rotated; d += 2) {
        const float angle = key * std::pow(1e6F, -1.0F * d / rotated);
        const auto pair =
            std::complex(k[d], k[d + 1]) * std::polar(1.0F, angle);
        k[d] = pair.real();
        k[d + 1] = pair.imag();
      }
    }
  }
  ExpectRightHoweverFilled();
}

// Every byte is at an end of its range, where a sum in 16 bits could saturate.
TEST_P(Int8, NeighboursOfFullSizeAndOneSign) {
  for (int head = 0; head < kKvHeads; ++head) {
    const float sign = head == 0 ? 1 : -1;
    for (int key = 0; key < kKeys; ++key) {
      std::fill_n(scenario.k.Row(0, head, key), Dim(), 1);
      std::fill_n(scenario.v.Row(0, head, key), Dim(), sign);
    }
  }
  for (const auto [b, head, token] : scenario.Rows()) {
    std::fill_n(scenario.q.Row(b, head, token), Dim(), token % 2 ? 1 : -1);
  }
  ExpectRightHoweverFilled();
}

TEST_P(Int8, KeysValuesAndQueriesOfZeros) {
  for (int key = 0; key < kKeys; ++key) {
    std::fill_n(scenario.k.Row(0, 0, key), Dim(), 0);
    if (key < 300) std::fill_n(scenario.v.Row(0, 1, key), Dim(), 0);
  }
  std::fill_n(scenario.q.Row(0, 3, 0), Dim(), 0);
  ExpectRightHoweverFilled();
}

TEST_P(Int8, RefusesUnusableStatistics) {
  KvCache& cache = scenario.cache;
  const KeyStatistics given{centre.data(), spread.data()};
  EXPECT_TRUE(FailsWith(cache.SetKeyStatistics(0, given), "not empty"));
  EXPECT_TRUE(FailsWith(cache.SetKeyStatistics(1, given), "no such"));
  ASSERT_TRUE(IsOk(cache.Truncate(0, 0)));
  EXPECT_TRUE(
      FailsWith(cache.SetKeyStatistics(0, {.centre = given.centre}), "spread"));
  for (const float bad : {0.0F, -1.0F, kInf, kNaN}) {
    spread.back() = bad;
    EXPECT_TRUE(FailsWith(cache.SetKeyStatistics(0, given), "spread"));
  }
  ASSERT_TRUE(IsOk(cache.Init({.kv_heads = 1, .head_dim = 8, .capacity = 1})));
  EXPECT_TRUE(FailsWith(cache.SetKeyStatistics(0, given), "only an int8"));
}

INSTANTIATE_TEST_SUITE_P(, Int8, testing::Values(64, 128, 256));

}  // namespace
}  // namespace attune::test
