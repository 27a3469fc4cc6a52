// The model strategy, on made-up landscapes whose best cost is 1.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <random>

#include "gtest/gtest.h"
#include "tuner/search.h"

namespace attune::tuner::test {
namespace {

using Landscape = std::function<double(const Candidate&)>;

constexpr double kFailed = std::numeric_limits<double>::infinity();
constexpr uint32_t kSeeds = 10;

// Each axis runs from 10 to 70, and its default is 40.
FamilySpace Box(const char* name, const std::vector<const char*>& axes) {
  FamilySpace family;
  family.family = name;
  for (const char* axis : axes) {
    family.axes.push_back({axis, "", {10, 20, 30, 40, 50, 60, 70}});
    family.untuned[axis] = 40;
  }
  family.signature = [](const Settings& settings) {
    std::vector<int> values;
    for (const auto& entry : settings)
      values.push_back(std::get<int>(entry.second));
    return values;
  };
  return family;
}

// Each step away from `bottom` costs 3% more.
Landscape Bowl(const Settings& bottom) {
  return [bottom](const Candidate& candidate) {
    double cost = 1;
    for (const auto& [axis, value] : candidate.config) {
      cost += 0.003 * std::abs(std::get<int>(value) - SizeOf(bottom, axis));
    }
    return cost;
  };
}

// Tries `visits` first. The searcher sees 1% noise.
std::vector<size_t> Search(std::string_view strategy, const Space& space,
                           const Landscape& landscape,
                           std::vector<size_t> visits, size_t evaluations,
                           uint32_t seed) {
  const auto searcher = MakeSearcher(strategy, space, seed);
  std::mt19937 random(seed);
  std::normal_distribution<double> noise(1, 0.01);
  Costs tried;
  while (true) {
    for (size_t i = tried.size(); i < visits.size(); ++i) {
      tried[visits[i]] = landscape(space[visits[i]]) * noise(random);
    }
    if (visits.size() >= evaluations) break;
    for (const size_t id : searcher->Propose(tried)) visits.push_back(id);
  }
  visits.resize(evaluations);
  return visits;
}

double MeanBest(std::string_view strategy, const Space& space,
                const Landscape& landscape, const std::vector<size_t>& given,
                size_t evaluations) {
  double sum = 0;
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    double best = kFailed;
    for (const size_t id :
         Search(strategy, space, landscape, given, evaluations, seed)) {
      best = std::min(best, landscape(space[id]));
    }
    sum += best;
  }
  return sum / kSeeds;
}

class ModelSearch : public testing::Test {
 protected:
  const Space space{{Box("box", {"a", "b", "c", "d"})}, {}};
  const Landscape bowl = Bowl({{"a", 20}, {"b", 60}, {"c", 30}, {"d", 70}});
};

TEST_F(ModelSearch, IsTheDefault) { EXPECT_EQ(kStrategies.front(), "model"); }

TEST_F(ModelSearch, FindsTheBottomOfABowlInAFortiethOfTheSpace) {
  EXPECT_LT(MeanBest("model", space, bowl, {}, 60), 1.01);
}

TEST_F(ModelSearch, FindsTheBestBesideFailures) {
  const auto cliff = [&](const Candidate& candidate) {
    const int size =
        SizeOf(candidate.config, "b") + SizeOf(candidate.config, "c");
    return size > 90 ? kFailed : bowl(candidate);
  };
  EXPECT_LT(MeanBest("model", space, cliff, {}, 80), 1.01);
}

TEST_F(ModelSearch, ImprovesOnAGoodStartAsSoonAsDescent) {
  const std::vector<Settings> bottoms = {
      {{"a", 40}, {"b", 50}, {"c", 30}, {"d", 40}},
      {{"a", 30}, {"b", 40}, {"c", 40}, {"d", 60}},
      {{"a", 50}, {"b", 30}, {"c", 50}, {"d", 40}},
      {{"a", 40}, {"b", 40}, {"c", 20}, {"d", 30}}};
  for (const size_t evaluations : {10, 20, 30}) {
    double lead = 0;
    for (const Settings& bottom : bottoms) {
      lead +=
          MeanBest("descent", space, Bowl(bottom), space.starts(),
                   evaluations) -
          MeanBest("model", space, Bowl(bottom), space.starts(), evaluations);
    }
    EXPECT_GT(lead / bottoms.size(), -0.002) << evaluations;
  }
}

TEST_F(ModelSearch, ResumesFromManyCosts) {
  std::vector<size_t> known;
  for (size_t id = 0; id < space.size(); id += 2) {
    if (bowl(space[id]) > 1.05) known.push_back(id);
  }
  EXPECT_LT(MeanBest("model", space, bowl, known, known.size() + 20), 1.01);
}

TEST_F(ModelSearch, TheSeedSetsTheProposals) {
  const auto visits = [&](uint32_t seed) {
    return Search("model", space, bowl, {}, 40, seed);
  };
  EXPECT_EQ(visits(1), visits(1));
  EXPECT_NE(visits(1), visits(2));
}

TEST_F(ModelSearch, FollowsRevisedCosts) {
  const Candidate low{"box", {{"a", 10}, {"b", 10}, {"c", 10}, {"d", 10}}};
  const Candidate high{"box", {{"a", 70}, {"b", 70}, {"c", 70}, {"d", 70}}};
  const auto searcher = MakeSearcher("model", space, 1);
  const auto next = [&](const Candidate& fast, const Candidate& slow) {
    const std::vector<size_t> ids =
        searcher->Propose({{space.Nearest(fast).value_or(0), 1.0},
                           {space.Nearest(slow).value_or(0), 1.1}});
    EXPECT_EQ(ids.size(), 1U);
    return SizeOf(space[ids.at(0)].config, "a");
  };
  EXPECT_LT(next(low, high), 40);
  EXPECT_GT(next(high, low), 40);
}

TEST(ModelSearchOfFamilies, SpendsLittleOnASlowOne) {
  const Space space(
      {Box("slow", {"a", "b", "c"}), Box("fast", {"x", "y", "z"})}, {});
  const auto cost = [](const Candidate& c) {
    return c.family == "slow" ? 2.0 : 1.0;
  };
  const auto visits = Search("model", space, cost, space.starts(), 60, 1);
  EXPECT_LE(std::ranges::count_if(
                visits, [&](size_t id) { return space[id].family == "slow"; }),
            3);
}

TEST(ModelSearchOfFamilies, FindsAWinnerWhoseDefaultLost) {
  const Space space({Box("flat", {"a", "b", "c"}), Box("deep", {"x", "y"})},
                    {});
  const Landscape bowl = Bowl({{"x", 10}, {"y", 60}});
  const auto cost = [&](const Candidate& c) {
    return c.family == "flat" ? 1.08 : bowl(c);
  };
  EXPECT_LT(MeanBest("model", space, cost, space.starts(), 50), 1.01);
}

}  // namespace
}  // namespace attune::tuner::test
