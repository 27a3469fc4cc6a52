// Spaces, --set, and the searchers that walk them.

#include "tuner/space.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <random>
#include <set>

#include "gtest/gtest.h"
#include "tests/tuner/support.h"
#include "tuner/search.h"

namespace attune::tuner::test {
namespace {

using Signature = std::optional<std::vector<int>>;
using Names = std::set<std::string>;

// Rows above 8 are invalid, as is 4 with "Wide". Rows above 4 act as 4.
FamilySpace Tiled() {
  FamilySpace family;
  family.family = "tiled";
  family.axes = {{"rows", "", {1, 2, 4, 8}}, {"shape", "", {"Thin", "Wide"}}};
  family.untuned = {{"rows", 2}, {"shape", "Thin"}};
  family.signature = [](const Settings& settings) -> Signature {
    const int* rows = std::get_if<int>(&settings.at("rows"));
    const std::string shape = ToString(settings.at("shape"));
    if (rows == nullptr || *rows < 1 || *rows > 8) return {};
    if (shape != "Thin" && (shape != "Wide" || *rows >= 4)) return {};
    return std::vector<int>{std::min(*rows, 4), shape == "Wide"};
  };
  return family;
}

FamilySpace Plain() {
  FamilySpace family;
  family.family = "plain";
  family.is_baseline = true;
  family.signature = [](const Settings&) { return std::vector<int>(); };
  return family;
}

Space SpaceWith(const std::vector<std::string_view>& sets) {
  Overrides overrides;
  for (const std::string_view text : sets) ParseOverride(text, overrides);
  return {{Tiled(), Plain()}, overrides};
}

Names NamesOf(const Space& space) {
  Names names;
  for (size_t id = 0; id < space.size(); ++id) {
    EXPECT_TRUE(names.insert(ToString(space[id])).second);
  }
  return names;
}

TEST(Space, HoldsEachDistinctValidCandidateOnce) {
  EXPECT_EQ(NamesOf(SpaceWith({})),
            (Names{"tiled rows=1 shape=Thin", "tiled rows=1 shape=Wide",
                   "tiled rows=2 shape=Thin", "tiled rows=2 shape=Wide",
                   "tiled rows=4 shape=Thin", "plain"}));
}

TEST(Space, StartsFromEachFamilysDefault) {
  const Space space = SpaceWith({});
  ASSERT_EQ(space.starts().size(), 2U);
  EXPECT_EQ(ToString(space[space.starts()[0]]), "tiled rows=2 shape=Thin");
  EXPECT_EQ(ToString(space.untuned()), "tiled rows=2 shape=Thin");
  EXPECT_FALSE(space.IsBaseline(space.starts()[0]));
  EXPECT_TRUE(space.IsBaseline(space.starts()[1]));
}

TEST(Space, KeepsTheDefaultAmongEqualCandidates) {
  FamilySpace family = Tiled();
  family.untuned["rows"] = 8;
  const Space space({family}, {});
  EXPECT_EQ(ToString(space[space.starts()[0]]), "tiled rows=8 shape=Thin");
}

TEST(Space, LinesChangeOneAxis) {
  const Space space = SpaceWith({});
  std::vector<Names> lines;
  for (const std::vector<size_t>& line : space.Lines(space.starts()[0])) {
    Names& names = lines.emplace_back();
    for (const size_t id : line) names.insert(ToString(space[id]));
  }
  const std::vector<Names> expected = {
      {"tiled rows=1 shape=Thin", "tiled rows=4 shape=Thin"},
      {"tiled rows=2 shape=Wide"}};
  EXPECT_EQ(lines, expected);
}

std::string NearestName(const Space& space, const Candidate& candidate) {
  const std::optional<size_t> id = space.Nearest(candidate);
  return id ? ToString(space[*id]) : "nothing";
}

TEST(Nearest, OfAMemberIsItself) {
  const Space space = SpaceWith({});
  for (size_t id = 0; id < space.size(); ++id) {
    EXPECT_EQ(space.Nearest(space[id]), id);
  }
}

TEST(Nearest, PrefersTheSameWorkToACloserNumber) {
  EXPECT_EQ(NearestName(SpaceWith({"rows=3,8"}), {"tiled", {{"rows", 4}}}),
            "tiled rows=8 shape=Thin");
}

TEST(Nearest, IsAValidMemberWhateverTheSettings) {
  const std::vector<std::pair<Settings, const char*>> cases = {
      {{{"rows", 0}, {"shape", "Wide"}}, "tiled rows=1 shape=Wide"},
      {{{"rows", 100}, {"shape", "Thin"}}, "tiled rows=4 shape=Thin"},
      {{{"rows", 4}, {"shape", "Wide"}}, "tiled rows=2 shape=Wide"},
      {{{"rows", "many"}, {"shape", "Round"}}, "tiled rows=2 shape=Thin"},
      {{{"shape", "Wide"}, {"columns", 3}}, "tiled rows=2 shape=Wide"}};
  for (const auto& [config, name] : cases) {
    EXPECT_EQ(NearestName(SpaceWith({}), {"tiled", config}), name);
  }
}

TEST(Nearest, IsNothingForAnAbsentFamily) {
  EXPECT_EQ(NearestName(SpaceWith({"rows=1"}), {"plain", {}}), "nothing");
}

TEST(Set, ReplacesAnAxisAndDropsFamiliesWithoutIt) {
  const Names expected = {"tiled rows=1 shape=Wide", "tiled rows=3 shape=Wide"};
  EXPECT_EQ(NamesOf(SpaceWith({"rows=1,3", "shape=Wide"})), expected);
  EXPECT_EQ(NamesOf(SpaceWith({" ROWS = 1 , 1", "rows=3", "shape=wide"})),
            expected);
}

TEST(Set, SelectsFamilies) {
  EXPECT_EQ(NamesOf(SpaceWith({"family=plain"})), Names{"plain"});
  EXPECT_EQ(NamesOf(SpaceWith({"family=Plain"})), Names{"plain"});
}

TEST(Set, NamesWhatIsWrong) {
  const std::vector<std::pair<std::vector<std::string_view>, const char*>> bad =
      {{{"rows"}, "axis=v1,v2"},
       {{"rows="}, "axis=v1,v2"},
       {{"rows=1=2"}, "axis=v1,v2"},
       {{"columns=1"}, R"(unknown axis "columns")"},
       {{"rows=1,9"}, "rows=9"},
       {{"rows=many"}, "rows=many"},
       {{"family=other"}, "family=other"},
       {{"rows=4", "shape=Wide"}, "rows=4 with shape=Wide"},
       {{"family=plain", "rows=1"}, "family=plain with rows=1"}};
  for (const auto& [sets, cause] : bad) {
    EXPECT_TRUE(IsRefused([&] { SpaceWith(sets); }, cause));
  }
}

// With holes that cut some candidates off from the rest, and with equals.
FamilySpace AnyFamily(std::mt19937& random) {
  FamilySpace family;
  for (const char* name : {"a", "b", "c"}) {
    Axis& axis = family.axes.emplace_back(Axis{name, "", {}});
    for (int value = random() % 7; value >= 0; --value) {
      axis.values.emplace_back(value);
    }
    family.untuned[name] = 0;
  }
  std::vector<int> kinds(size_t{7} * 7 * 7);
  for (int& kind : kinds) kind = random() % 2 == 0 ? 0 : random() % 200;
  kinds[0] = 1;
  family.signature = [kinds](const Settings& settings) -> Signature {
    int point = 0;
    for (const auto& [name, value] : settings) {
      point = 7 * point + std::get<int>(value);
    }
    if (kinds[point] == 0) return {};
    return std::vector{kinds[point]};
  };
  return family;
}

// The ids in the order proposed.
std::vector<size_t> Walk(std::string_view strategy, const Space& space,
                         uint32_t seed,
                         const std::function<double(size_t)>& cost) {
  const auto searcher = MakeSearcher(strategy, space, seed);
  std::vector<size_t> visits = {space.starts()[0]};
  Costs tried = {{visits[0], cost(visits[0])}};
  while (visits.size() <= space.size()) {
    const std::vector<size_t> batch = searcher->Propose(tried);
    if (batch.empty()) break;
    for (const size_t id : batch) {
      visits.push_back(id);
      tried[id] = cost(id);
    }
  }
  return visits;
}

TEST(Search, EveryStrategyVisitsEveryCandidateOnce) {
  for (uint32_t seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    const Space space({AnyFamily(random), AnyFamily(random)}, {});
    const auto cost = [&](size_t /*id*/) -> double {
      if (random() % 5 == 0) return std::numeric_limits<double>::infinity();
      return random() % 50;
    };
    std::vector<size_t> all(space.size());
    std::iota(all.begin(), all.end(), 0);
    for (const std::string_view strategy : kStrategies) {
      std::vector<size_t> visits = Walk(strategy, space, seed, cost);
      std::ranges::sort(visits);
      ASSERT_EQ(visits, all) << strategy << " seed=" << seed;
    }
  }
}

FamilySpace Cube() {
  FamilySpace family;
  for (const char* name : {"a", "b", "c"}) {
    family.axes.push_back({name, "", {0, 1, 2, 3, 4, 5, 6, 7}});
    family.untuned[name] = 0;
  }
  family.signature = [](const Settings& settings) {
    std::vector<int> values;
    for (const auto& entry : settings) {
      values.push_back(std::get<int>(entry.second));
    }
    return values;
  };
  return family;
}

TEST(Search, DescentReachesTheBottomOfABowlEarly) {
  const Space space({Cube()}, {});
  const auto distance = [&](size_t id) {
    double sum = 0;
    for (const auto& entry : space[id].config) {
      sum += std::abs(std::get<int>(entry.second) - 6);
    }
    return sum;
  };
  const std::vector<size_t> visits = Walk("descent", space, 1, distance);
  // Each axis twice over, of 512 candidates.
  EXPECT_LE(std::ranges::min_element(visits, {}, distance) - visits.begin(),
            2 * 3 * 7);
}

TEST(Search, TheSeedSetsTheRandomOrder) {
  const Space space({Cube()}, {});
  const auto walk = [&](uint32_t seed) {
    return Walk("random", space, seed, [](size_t /*id*/) { return 1.0; });
  };
  EXPECT_EQ(walk(1), walk(1));
  EXPECT_NE(walk(1), walk(2));
}

TEST(Search, RefusesAnUnknownStrategy) {
  EXPECT_TRUE(IsRefused([] { MakeSearcher("luck", SpaceWith({}), 1); },
                        R"(unknown strategy "luck")"));
}

}  // namespace
}  // namespace attune::tuner::test
