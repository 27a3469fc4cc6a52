// T4 files, and `attune replay`.

#include "tuner/replay/replay.h"

#include <cmath>
#include <limits>
#include <string>

#include "fmt/ranges.h"
#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "tests/tuner/support.h"
#include "tuner/replay/t4.h"
#include "tuner/search.h"

namespace attune::tuner::test {
namespace {

constexpr double kFailedCost = std::numeric_limits<double>::infinity();

std::string Result(std::string_view config, std::string_view time,
                   std::string_view invalidity = "correct") {
  return fmt::format(
      R"({{"configuration": {}, "invalidity": "{}", "correctness": 1, )"
      R"("measurements": [{{"name": "time", "value": {}}}]}})",
      config, invalidity, time);
}

std::string T4(const std::vector<std::string>& results) {
  return fmt::format("{{\"results\": [{}]}}", fmt::join(results, ",\r\n"));
}

std::vector<Recorded> ReadSpace(std::string_view text) {
  const TempFolder folder;
  return ReadT4(folder.Write("space.json", text));
}

TEST(T4, ReadsEveryKindOfFailure) {
  std::vector<std::string> results = {
      Result("{}", "2"), Result("{}", R"("RuntimeFailedConfig")"),
      Result("{}", "null"),
      R"({"configuration": {}, "invalidity": "correct", "correctness": 0})"};
  for (const char* kind :
       {"timeout", "compile", "runtime", "correctness", "constraints"}) {
    results.push_back(Result("{}", "0", kind));
  }
  const std::vector<Recorded> recording = ReadSpace(T4(results));
  ASSERT_EQ(recording.size(), 9U);
  for (size_t i = 1; i < recording.size(); ++i)
    EXPECT_EQ(recording[i].cost, kFailedCost) << i;
}

TEST(T4, FindsTheTimeWhereverTheSchemaAllowsIt) {
  for (const char* fields :
       {R"("measurements": [{"name": "time", "value": "3.0"}])",
        R"("measurements": [{"name": "time", "value": [2, 4]}])",
        R"("measurements": [{"name": "Duration", "value": 3}])",
        R"("times": {"runtimes": [2, 4]})",
        R"("objectives": ["energy"], "measurements": [
           {"name": "time", "value": 1}, {"name": "energy", "value": 3}])"}) {
    const std::string result = fmt::format(
        R"({{"configuration": {{}}, "invalidity": "correct", {}}})", fields);
    EXPECT_EQ(ReadSpace(T4({result})).at(0).cost, 3) << fields;
  }
}

TEST(T4, IgnoresAByteOrderMark) {
  EXPECT_EQ(ReadSpace("\xEF\xBB\xBF" + T4({Result("{}", "2")})).at(0).cost, 2);
}

TEST(T4, NamesWhatIsWrong) {
  const std::string deep = std::string(99, '[') + std::string(99, ']');
  const std::vector<std::pair<std::string, const char*>> bad = {
      {"", "not JSON"},
      {"\x1F\x8B", "gunzip"},
      {"[]", R"(no "results" list)"},
      {T4({}), "no correct result"},
      {T4({Result("{}", "1", "compile")}), "no correct result"},
      {T4({Result("{}", "1"), "7"}),
       R"(results[1]: it has no "configuration")"},
      {T4({R"({"configuration": {}})"}), R"(no "invalidity")"},
      {T4({R"({"configuration": {}, "invalidity": "correct"})"}),
       R"(no "time" measurement)"},
      {T4({Result("{}", "-1")}), "not positive"},
      {T4({Result("{\"a\": " + deep + "}", "1")}), "nested too deeply"}};
  for (const auto& [text, cause] : bad)
    EXPECT_TRUE(IsRefused([&] { ReadSpace(text); }, cause));
}

TEST(Replay, TellsEveryKindOfValueApart) {
  std::vector<std::string> results = {Result(R"({"fixed": 1})", "1")};
  for (const char* value :
       {"2", "2.0", "0.5", "0.25", "4294967296", "true", "false", "null",
        R"("row")", "[1, 2]", "[2, 1]", "[1]", R"({"x": 1})"}) {
    results.push_back(
        Result(fmt::format(R"({{"fixed": 1, "a": {}}})", value), "5"));
  }
  const Replay replay(ReadSpace(T4(results)));
  EXPECT_EQ(replay.size(), 13U);  // 2 and 2.0 are one.
  for (const std::string_view strategy : kStrategies)
    EXPECT_EQ(replay.Run(strategy, 100, 1), 1) << strategy;
}

TEST(Replay, AFailureCostsAnEvaluation) {
  const Replay replay(
      {{{{"a", 1}}, kFailedCost}, {{{"a", 2}}, 8}, {{{"a", 3}}, 2}});
  EXPECT_EQ(replay.Run("exhaustive", 1, 1), 0);
  EXPECT_EQ(replay.Run("exhaustive", 2, 1), 0.25);
  EXPECT_EQ(replay.Run("exhaustive", 3, 1), 1);
}

TEST(Replay, SearchesASliverOfAHugeGrid) {
  std::vector<Recorded> recording;
  for (int i = 0; i < 600; ++i) {
    Recorded& recorded =
        recording.emplace_back(Recorded{{}, 1 + std::abs(i - 400) / 10.0});
    for (const char* axis : {"a", "b", "c", "d", "e", "f", "g", "h"}) {
      recorded.config[axis] = fmt::format("{}.5", i);
    }
  }
  EXPECT_GT(Replay(recording).Run("model", 40, 1), 0.9);
}

TEST(ReplayCommand, PrintsTheMeanOrNamesABadFlag) {
  const TempFolder folder;
  folder.Write("space.json",
               T4({Result(R"({"a": 1})", "4"), Result(R"({"a": 2})", "3")}));
  const auto run = [&](const char* evaluations, const char* runs) {
    return RunProgram(ATTUNE_PROGRAM,
                      {"replay", "space.json", "--evaluations", evaluations,
                       "--runs", runs, "--strategy", "exhaustive", "--json"},
                      folder.path());
  };
  EXPECT_EQ(
      nlohmann::json::parse(run("1", "3").out)["mean_fraction_of_optimum"],
      0.75);
  EXPECT_EQ(run("0", "1").status, 2);
  EXPECT_TRUE(Mentions(run("1", "0").err, "--runs"));
}

}  // namespace
}  // namespace attune::tuner::test
