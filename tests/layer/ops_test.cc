#include "attune/ops.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "attune/config.h"
#include "tests/layer/support.h"

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace attune::test {
namespace {

using oracle::ValuesOf;

constexpr float kInfinity = INFINITY;

class Ops : public testing::TestWithParam<std::string_view> {
 protected:
  // Around each vector's and block's length. Arrays have no spare room, so a
  // sanitizer sees any access past them.
  static std::vector<size_t> Sizes() {
    std::vector<size_t> sizes(70);
    std::iota(sizes.begin(), sizes.end(), 0);
    sizes.insert(sizes.end(), {127, 513, 1023, 1025, 4096, 4097, 9001, 30000});
    return sizes;
  }

  std::vector<size_t> Tokens(const Floats& logits, size_t k,
                             TokenFilter filter = {}) const {
    std::vector<Choosable> room(k);
    std::vector<size_t> tokens;
    for (const Choosable& one :
         TopK(logits.data(), logits.size(), room, filter, target)) {
      EXPECT_EQ(one.logit, logits[one.token]);
      tokens.push_back(one.token);
    }
    return tokens;
  }

  const std::string_view target = GetParam();
  Random random{1};
};

INSTANTIATE_TEST_SUITE_P(, Ops,
                         testing::ValuesIn(Targets().begin(), Targets().end()),
                         [](const auto& one) {
                           return std::string(one.param);
                         });

TEST(OpsOracle, GivesValuesThatWereWorkedOutOnPaper) {
  const auto expect = [](const oracle::Values& got, const Floats& want) {
    EXPECT_TRUE(IsNear(want, got, 1e-6, 0));
  };
  expect(oracle::RmsNorm({3, -3}, {0, 1}), {1, -2});
  expect(oracle::Softmax({0, std::log(3)}), {0.25, 0.75});
  expect(oracle::SoftCap({0, 2 * std::atanh(0.5)}, 2), {0, 1});
  expect(oracle::Gelu({1, -1}), {0.841192, -0.158808});
  // Angles of 2 / 2 and 2 / 2 / 10, and an element past the rotated ones.
  expect(oracle::Rope({1, 0, 0, 1, 7}, {4, 100, 2}, 2),
         {0.540302, -0.0998334, 0.841471, 0.995004, 7});
  expect(oracle::AddPositionEmbedding({0, 0, 0, 1}, 1),
         {0.841471, 0.0001, 0.540302, 2});
  const Floats weights = {1, 2, 3, 4, 5, 6};
  expect(oracle::Multiply({weights.data(), 2, 3}, {1, 0, -2}), {-5, -8});
  EXPECT_EQ(oracle::TopK({1, 5, -kInfinity, 5, 2}, 9),
            (std::vector<size_t>{1, 3, 4, 0}));
}

TEST_P(Ops, MatchTheOracleAtAnySize) {
  for (const size_t size : Sizes()) {
    SCOPED_TRACE(size);
    const Floats x = random.Normal(size, 4);
    const Floats y = random.Normal(size);
    const auto after = [&](const auto& op) {
      Floats values = x;
      op(values.data());
      return values;
    };
    EXPECT_TRUE(IsNear(after([&](float* v) { Softmax(v, size, target); }),
                       oracle::Softmax(ValuesOf(x)), 0, 4e-6));
    EXPECT_TRUE(IsNear(after([&](float* v) { SoftCap(v, size, 3, target); }),
                       oracle::SoftCap(ValuesOf(x), 3), 0, 1e-6));
    EXPECT_TRUE(IsNear(after([&](float* v) { Gelu(v, size, target); }),
                       oracle::Gelu(ValuesOf(x)), 1e-7, 1e-6));
    EXPECT_TRUE(IsNear(
        after([&](float* v) { Scale(v, size, -0.25, target); }),
        oracle::AddScaled(ValuesOf(x), oracle::Values(size), -0.25), 0, 0));
    EXPECT_TRUE(IsNear(
        after([&](float* v) { AddScaled(y.data(), v, size, 0.5, target); }),
        oracle::AddScaled(ValuesOf(y), ValuesOf(x), 0.5), 0, 1e-7));
    EXPECT_TRUE(
        IsNear(after([&](float* v) { RmsNorm(v, y.data(), v, size, target); }),
               oracle::RmsNorm(ValuesOf(x), ValuesOf(y)), 1e-6, 1e-6));
    EXPECT_NEAR(Dot(x.data(), y.data(), size, target),
                oracle::Dot(ValuesOf(x), ValuesOf(y)), 4e-6 * std::sqrt(size));
  }
}

TEST_P(Ops, NormTakesAndGivesBFloat16) {
  for (const size_t size : Sizes()) {
    Floats x = random.Normal(size, 30);
    Floats weights = random.Normal(size, 0.2);
    std::vector<BFloat16> half_x = CutToBFloat16(x);
    const std::vector<BFloat16> half_weights = CutToBFloat16(weights);
    const oracle::Values want = oracle::RmsNorm(ValuesOf(x), ValuesOf(weights));
    Floats out(size);
    RmsNorm(half_x.data(), half_weights.data(), out.data(), size, target);
    EXPECT_TRUE(IsNear(out, want, 0, 1e-6));
    std::vector<BFloat16> half_out(size);
    RmsNorm(x.data(), half_weights.data(), half_out.data(), size, target);
    EXPECT_TRUE(IsNear(Widened(half_out), want, 0, 0x1.01p-8));
    RmsNorm(half_x.data(), half_weights.data(), half_out.data(), size, target);
    EXPECT_TRUE(IsNear(Widened(half_out), want, 0, 0x1.01p-8));
    RmsNorm(half_x.data(), weights.data(), half_x.data(), size, target);
    EXPECT_TRUE(IsNear(Widened(half_x), want, 0, 0x1.01p-8));
  }
}

TEST_P(Ops, NormAddsItsEpsilonUnderTheRoot) {
  Floats x(5, 1e-3F);
  const Floats weights(5, 0);
  RmsNorm(x.data(), weights.data(), x.data(), x.size(), target);
  EXPECT_NEAR(x[4], std::sqrt(0.5), 1e-6);
}

// Zeros in the padding lanes would be the maximum, and all of the sum.
TEST_P(Ops, SoftmaxLeavesPaddingLanesOut) {
  for (size_t size = 1; size < 40; ++size) {
    Floats x(size, -200);
    Softmax(x.data(), size, target);
    EXPECT_TRUE(IsNear(x, oracle::Values(size, 1.0 / size), 0, 1e-6));
  }
}

TEST_P(Ops, SoftmaxOfAWindowLeavesStaleScoresOut) {
  Floats scores(60, 80);
  std::fill_n(scores.begin() + 19, 20, 1);
  Softmax(scores.data() + 19, 20, target);
  oracle::Values want(60, 80);
  std::fill_n(want.begin() + 19, 20, 0.05);
  EXPECT_TRUE(IsNear(scores, want, 1e-8, 0));
}

TEST_P(Ops, SoftCapKeepsToItsLength) {
  for (size_t size = 0; size < 40; ++size) {
    Floats x(64, 1e6);
    SoftCap(x.data(), size, 30, target);
    oracle::Values want(64, 1e6);
    std::fill_n(want.begin(), size, 30);
    EXPECT_TRUE(IsNear(x, want, 2e-5, 0));
  }
}

TEST_P(Ops, TakeExtremeValues) {
  const Floats extremes = {-3e38, -1e6, -kInfinity, 0, 1e6, 3e38};
  Floats x = extremes;
  Softmax(x.data(), x.size(), target);
  EXPECT_EQ(x, (Floats{0, 0, 0, 0, 0, 1}));
  x.assign(3, -kInfinity);
  Softmax(x.data(), x.size(), target);
  EXPECT_EQ(x, Floats(3, 0));
  x = extremes;
  SoftCap(x.data(), x.size(), 0, target);
  EXPECT_EQ(x, extremes);
  x[2] = -50;
  Gelu(x.data(), x.size(), target);
  EXPECT_EQ(x, (Floats{0, 0, 0, 0, 1e6, 3e38}));
}

TEST_P(Ops, LongSumsKeepTheirPrecision) {
  const Floats x(1 << 20, 0.1F);
  EXPECT_NEAR(
      Dot(x.data(), x.data(), x.size(), target) / (0.1F * 0.1F * x.size()), 1,
      2e-5);
}

TEST_P(Ops, RotationsStayAccurateAtFarPositions) {
  for (const int position : {0, 1, 77, 131071, 131072, kMaxTokens}) {
    for (const int dim : {0, 1, 2, 7, 36, 72, 256, 1030}) {
      SCOPED_TRACE(testing::Message() << position << " " << dim);
      const RopeSettings settings{random.OneIn(2) ? dim : dim / 2,
                                  random.OneIn(2) ? 1e4 : 1e6,
                                  random.OneIn(2) ? 1.0 : 8.0};
      Frequencies rope;
      Frequencies embedding;
      ASSERT_OK(rope.InitForRope(settings));
      ASSERT_OK(embedding.InitForEmbedding(dim));
      const Floats x = random.Normal(size_t{2} * dim + 1);
      Floats turned = x;
      Floats embedded = x;
      ASSERT_OK(Rope(rope, position, {turned.data(), 2, dim, dim + 1}, target));
      ASSERT_OK(AddPositionEmbedding(
          embedding, position, {embedded.data(), 2, dim, dim + 1}, target));
      EXPECT_EQ(turned[dim], x[dim]);
      for (const int first : {0, dim + 1}) {
        const auto row = [&](const Floats& all) {
          return std::span(all).subspan(first, dim);
        };
        EXPECT_TRUE(IsNear(row(turned),
                           oracle::Rope(ValuesOf(row(x)), settings, position),
                           1e-6, 0));
        EXPECT_TRUE(IsNear(
            row(embedded),
            oracle::AddPositionEmbedding(ValuesOf(row(x)), position), 1e-6, 0));
      }
    }
  }
}

TEST(Rotation, NamesWhatIsWrong) {
  Frequencies rope;
  EXPECT_TRUE(Fails(rope.InitForRope({8, 0}), "base"));
  EXPECT_TRUE(Fails(rope.InitForRope({8, 10, NAN}), "scaling"));
  EXPECT_TRUE(Fails(rope.InitForRope({-2}), "negative"));
  ASSERT_OK(rope.InitForRope({8}));
  Floats x(8);
  EXPECT_TRUE(Fails(Rope(rope, 0, {x.data(), 1, 7}), "shorter"));
  EXPECT_TRUE(Fails(Rope(rope, -1, {x.data(), 1, 8}), "position"));
}

// All logits are negative, many are equal, and some can never be chosen.
TEST_P(Ops, ArgMaxAndTopKMatchTheOracle) {
  const auto is_odd = [](size_t token) { return token % 2 == 1; };
  for (const size_t size : Sizes()) {
    Floats logits = random.Normal(size, 5);
    for (float& logit : logits) {
      logit = random.OneIn(9)   ? -kInfinity
              : random.OneIn(9) ? NAN
                                : std::round(logit) - 100;
    }
    const std::vector<size_t> best = oracle::TopK(ValuesOf(logits), 1);
    EXPECT_EQ(ArgMax(logits.data(), size, target),
              best.empty() ? size : best[0]);
    for (const size_t k : {0, 1, 5, 64}) {
      EXPECT_EQ(Tokens(logits, k), oracle::TopK(ValuesOf(logits), k));
      EXPECT_EQ(Tokens(logits, k, is_odd),
                oracle::TopK(ValuesOf(logits), k, is_odd));
    }
  }
}

TEST_P(Ops, ArgMaxFindsEachPlace) {
  for (size_t place = 0; place < 1100; place += 7) {
    Floats logits(1100, -1);
    logits[place] = place % 2 == 0 ? 0 : kInfinity;
    EXPECT_EQ(ArgMax(logits.data(), logits.size(), target), place);
  }
}

#ifdef __SSE2__
// As in an engine that is linked with -ffast-math.
TEST_P(Ops, ArgMaxFindsZeroWhereDenormalsAreFlushed) {
  const Floats logits = {-1, 0, -1};
  const unsigned mode = _mm_getcsr();
  _mm_setcsr(mode | 0x8040);
  const size_t best = ArgMax(logits.data(), logits.size(), target);
  _mm_setcsr(mode);
  EXPECT_EQ(best, 1U);
}
#endif

constexpr std::array<Choosable, 3> kTop = {{{7, -10}, {2, -11}, {5, -13}}};

TEST(Sample, TakesTheBestAtTemperatureZero) {
  const std::array<Choosable, 2> tied = {{{3, -1}, {4, -1}}};
  for (const double uniform : {0.0, 0.5, 0.999999}) {
    for (const auto& top :
         {std::span<const Choosable>(kTop), std::span<const Choosable>(tied)}) {
      Sampled sampled;
      ASSERT_OK(Sample(top, 0, uniform, sampled));
      EXPECT_EQ(sampled.token, top[0].token);
      EXPECT_EQ(sampled.probability, 1);
    }
  }
}

TEST(Sample, DrawsByTheSoftmaxOfNegativeLogitsOverTheTemperature) {
  constexpr int kDraws = 1000;
  for (const float temperature : {1e-30F, 0.5F, 2.0F}) {
    const oracle::Values want =
        oracle::Softmax({0, -1 / temperature, -3 / temperature});
    std::map<size_t, Floats> draws;
    for (int i = 0; i < kDraws; ++i) {
      Sampled sampled;
      ASSERT_OK(Sample(kTop, temperature, (i + 0.5) / kDraws, sampled));
      draws[sampled.token].push_back(sampled.probability);
    }
    for (size_t i = 0; i < kTop.size(); ++i) {
      const Floats& own = draws[kTop[i].token];
      EXPECT_NEAR(own.size(), want[i] * kDraws, 1);
      EXPECT_TRUE(IsNear(own, oracle::Values(own.size(), want[i]), 1e-7, 0));
    }
  }
}

TEST(Sample, NamesWhatIsWrong) {
  Sampled sampled;
  EXPECT_TRUE(Fails(Sample({}, 1, 0, sampled), "no token"));
  EXPECT_TRUE(Fails(Sample(kTop, -1, 0, sampled), "temperature"));
  EXPECT_TRUE(Fails(Sample(kTop, NAN, 0, sampled), "temperature"));
  EXPECT_TRUE(Fails(Sample(kTop, 1, 1, sampled), "random number"));
}

}  // namespace
}  // namespace attune::test
