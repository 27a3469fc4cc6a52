#include "tuner/compare/estimate.h"

#include <cmath>
#include <random>

#include "gtest/gtest.h"

namespace attune::tuner::compare {
namespace {

// Around `centre`, with one in ten slowed by a neighbour.
std::vector<double> Draw(std::mt19937& random, int count, double centre,
                         double spread) {
  std::normal_distribution noise(0.0, spread);
  std::vector<double> values(count);
  for (double& value : values)
    value = centre * std::exp(noise(random)) * (random() % 10 == 0 ? 1.8 : 1);
  return values;
}

bool Holds(const Ratio& ratio, double truth) {
  return ratio.low <= truth && truth <= ratio.high;
}

TEST(Estimate, CriticalValuesAreThoseOfTheTables) {
  EXPECT_NEAR(CriticalT(0.05, 1), 12.706, 1e-3);
  EXPECT_NEAR(CriticalT(0.05, 2), 4.303, 1e-3);
  EXPECT_NEAR(CriticalT(0.01, 5), 4.032, 1e-3);
  EXPECT_NEAR(CriticalT(0.001, 10), 4.587, 1e-3);
  EXPECT_NEAR(CriticalT(0.05, 120), 1.980, 1e-3);
}

TEST(Estimate, QuantilesInterpolate) {
  EXPECT_DOUBLE_EQ(Quantile({4, 1, 3, 2}, 0.25), 1.75);
  EXPECT_DOUBLE_EQ(Quantile({4, 1, 3, 2}, 1), 4);
  EXPECT_DOUBLE_EQ(Quantile({7}, 0.75), 7);
}

TEST(Estimate, OneSampleBoundsNothing) {
  const Ratio ratio =
      RatioOfMedians(std::vector{6.0}, std::vector{2.0, 3.0, 4.0}, kRisk);
  EXPECT_DOUBLE_EQ(ratio.value, 2);
  EXPECT_EQ(ratio.low, 0);
  EXPECT_TRUE(std::isinf(ratio.high));
}

TEST(Estimate, UnpairedIntervalsMissAboutAsOftenAsTheySay) {
  std::mt19937 random(1);
  for (const int count : {3, 8, 31}) {
    int misses = 0;
    for (int run = 0; run < 1000; ++run) {
      const std::vector<double> before = Draw(random, 31, 2, 0.02);
      const std::vector<double> after = Draw(random, count, 3, 0.02);
      misses += !Holds(RatioOfMedians(after, before, 0.05), 1.5);
    }
    EXPECT_LT(misses, 70) << count;
    EXPECT_GT(misses, 10) << count;
  }
}

// Each process has a bias that its own steady samples do not show.
void AddRound(std::mt19937& random, double truth, double bias, Rounds& rounds) {
  const double centre =
      truth * std::exp(std::normal_distribution(0.0, bias)(random));
  std::vector<double> ratios = Draw(random, 12, centre, 0.005);
  const std::vector<double> rival = Draw(random, 12, 1, 0.005);
  for (size_t i = 0; i < ratios.size(); ++i) ratios[i] /= rival[i];
  rounds.Add(ratios);
}

TEST(Estimate, RoundsHoldTheTruthAtEveryLook) {
  std::mt19937 random(2);
  int misled = 0;
  for (int run = 0; run < 400; ++run) {
    Rounds rounds;
    bool missed = false;
    while (rounds.size() < 27) {
      AddRound(random, 1, /*bias=*/0.01, rounds);
      missed |= rounds.IsAtLook() && !Holds(rounds.Estimate(0.05), 1);
    }
    misled += missed;
  }
  EXPECT_LE(misled, 20);
}

TEST(Estimate, RoundsTellFivePercentFromThreeInASuiteOfTwelve) {
  std::mt19937 random(3);
  int caught = 0;
  for (int run = 0; run < 100; ++run) {
    Rounds rounds;
    while (rounds.size() < 18) AddRound(random, 1.05, /*bias=*/0.01, rounds);
    caught += rounds.Estimate(0.05 / 12).low > 1.03;
  }
  EXPECT_GE(caught, 90);
}

// The share of runs in which the evidence for 4.5% ever reaches ln(1 / risk).
double ShareProven(double truth, double bias, int most_rounds, double risk) {
  constexpr int kRuns = 200;
  std::mt19937 random(4);
  int proven = 0;
  for (int run = 0; run < kRuns; ++run) {
    for (Rounds rounds; rounds.size() < most_rounds;) {
      AddRound(random, truth, bias, rounds);
      if (rounds.EvidenceFor(1.045) < -std::log(risk)) continue;
      ++proven;
      break;
    }
  }
  return 1.0 * proven / kRuns;
}

TEST(Estimate, EvidenceKeepsItsRiskHoweverOftenOneLooks) {
  for (const double bias : {0.01, 0.06, 0.3})
    EXPECT_LE(ShareProven(1, bias, 30, 0.1), 0.1) << bias;
}

TEST(Estimate, EvidenceFindsFivePercentUnderLargerNoise) {
  EXPECT_GE(ShareProven(1.05, 0.06, 60, 0.05 / 24), 0.9);
}

TEST(Estimate, ASlowerOrQuieterJobIsCheaperToProve) {
  const auto rounds_to_prove = [](double ratio, double bias) {
    Rounds rounds;
    for (const int sign : {-1, 1, 0, 1, -1})
      rounds.Add(std::vector(5, ratio * std::exp(sign * bias)));
    return rounds.RoundsToProve(1.045, /*enough=*/6);
  };
  EXPECT_LT(rounds_to_prove(1.05, 0.02), rounds_to_prove(1.05, 0.3));
  EXPECT_LT(rounds_to_prove(1.05, 0.05), rounds_to_prove(1, 0.05));
}

}  // namespace
}  // namespace attune::tuner::compare
