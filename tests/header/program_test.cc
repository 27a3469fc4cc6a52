// The example and attune_bench, on a sweep that the build has just made.

#include "fmt/format.h"
#include "tests/tuner/support.h"
#include "tuner/json.h"
#include "tuner/results.h"

namespace attune::tuner::test {
namespace {

Output Bench(std::vector<std::string> arguments) {
  arguments.insert(arguments.end(),
                   {"--benchmark_format=json", "--benchmark_min_time=2x"});
  return RunProgram(BENCH_PROGRAM, arguments, TempFolder().path());
}

TEST(Example, RunsTheSweptConfigsWithinTheBound) {
  const auto [run, winners, jobs] = ReadResults(SWEPT_RESULTS).at(0);
  const Output output =
      RunProgram(EXAMPLE_PROGRAM, {std::to_string(run.machine.threads)}, ".");
  ASSERT_EQ(output.status, 0) << output.out << output.err;
  const auto line = [&](std::string_view lengths, const Winner& winner) {
    return fmt::format("{} match, block_n {},", lengths,
                       ToString(winner.candidate.config.at("block_n")));
  };
  EXPECT_TRUE(Mentions(output.out, line("512 on 512: exact", winners.at(0))));
  EXPECT_TRUE(Mentions(output.out, line("1 on 513: exact", winners.at(1))));
  EXPECT_TRUE(Mentions(output.out, line("1 on 516: nearest", winners.at(1))));
}

TEST(Bench, RunsEachWinnerAndCountsItsWork) {
  const RunResults swept = ReadResults(SWEPT_RESULTS).at(0);
  const Output output = Bench({SWEPT_RESULTS});
  ASSERT_EQ(output.status, 0) << output.err;
  const Json runs = Json::parse(output.out).at("benchmarks");
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(runs[0]["label"], ToString(swept.winners.at(0).candidate));
  const Json& decode = runs[1];
  EXPECT_EQ(decode["name"], "decode/bf16/manual_time");
  const double seconds = decode["real_time"].get<double>() / 1000;
  EXPECT_NEAR(decode["FLOP/s"].get<double>() * seconds, 2 * 32 * 256 * 513, 1);
  EXPECT_NEAR(decode["byte/s"].get<double>() * seconds, 8 * 256 * 2 * 513, 1);
}

TEST(Bench, LabelsAWorkloadThatWasNeverSwept) {
  const Output output = Bench({SWEPT_RESULTS, "--kv-dtype=bf16",
                               "--workload=heads=2,head_dim=16,q_len=20"});
  ASSERT_EQ(output.status, 0) << output.err;
  EXPECT_TRUE(Mentions(output.out, R"("label": "untuned flash)"));
}

TEST(Bench, RefusesResultsFromOtherMachinesAndUnknownFlags) {
  const Output foreign = Bench({MADE_UP_RESULTS});
  EXPECT_EQ(foreign.status, 2);
  EXPECT_TRUE(Mentions(foreign.err, "no winner"));
  const Output misspelt = Bench({"--benchmark_fliter=decode"});
  EXPECT_EQ(misspelt.status, 2);
  EXPECT_TRUE(Mentions(misspelt.err, "--benchmark_fliter"));
}

}  // namespace
}  // namespace attune::tuner::test
