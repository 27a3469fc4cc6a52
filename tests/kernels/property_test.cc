// What must hold for every problem and config, on seeded draws of both.

#include <cstdint>

#include "gtest/gtest.h"
#include "tests/kernels/draw.h"
#include "tests/kernels/executors.h"
#include "tests/kernels/reference.h"
#include "tests/kernels/scenario.h"

namespace attune::test {
namespace {

TEST(Property, AnyConfigMatchesTheOracleOnAnyProblem) {
  // Shared, so that each call finds another's leavings.
  Buffer workspace;
  for (uint32_t seed = 0; seed < Draws(1000); ++seed) {
    Draw draw(seed);
    const Scenario scenario(draw.AnySpecInAnyCache());
    if (seed % 2 == 0) scenario.ProbeEdges();
    const Reference reference(scenario);
    for (int i = 0; i < 5; ++i) {
      const Config config = draw.AnyConfig();
      BackwardExecutor executor(draw.Between(1, 9));
      ASSERT_TRUE(reference.Accepts(scenario.Run(config, executor, workspace)))
          << Describe(scenario.spec) << "\n"
          << Describe(config) << " workers=" << executor.Workers();
    }
  }
}

TEST(Property, TheResolvedConfigGivesTheSameBitsWithAnyWorkers) {
  for (uint32_t seed = 0; seed < Draws(100); ++seed) {
    Draw draw(seed);
    const Scenario scenario(draw.AnySpecInAnyCache());
    const Config config = draw.AnyConfig();
    const int workers = draw.Between(1, 9);
    const Config resolved = Resolve(scenario.problem, config, workers);
    ASSERT_TRUE(scenario.Run(config, workers)
                    .SameBits(scenario.Run(resolved, draw.Between(1, 9))))
        << Describe(scenario.spec) << "\n"
        << Describe(config);
  }
}

TEST(Property, AskingForTheStatesLeavesTheOutputAsItIs) {
  SerialExecutor executor;
  Buffer workspace;
  for (uint32_t seed = 0; seed < Draws(50); ++seed) {
    Draw draw(seed);
    const Scenario scenario(draw.AnySpec());
    const Config config = draw.AnyConfig();
    const Result result = scenario.BlankResult();
    Operands operands = scenario.Inputs();
    operands.out = result.out.view();
    ASSERT_TRUE(IsOk(Attend(scenario.problem, config, operands, scenario.cache,
                            executor, workspace)));
    ASSERT_TRUE(result.out.SameBits(scenario.Run(config).out))
        << Describe(scenario.spec) << "\n"
        << Describe(config);
  }
}

// Attends over keys begin..end of the only sequence, in a cache of their own.
Result AttendOverPart(const Scenario& scenario, int begin, int end,
                      const Config& config) {
  const Sequence& whole = scenario.spec.sequences[0];
  const Sequence part{
      .q_len = whole.q_len,
      .kv_len = end - begin,
      .prefix = whole.prefix > begin ? whole.prefix - begin : 0,
      .q_start = whole.q_start.value_or(whole.kv_len - whole.q_len) - begin};
  Problem problem = scenario.problem;
  problem.sequences = {&part, 1};

  Result result = scenario.BlankResult();
  Operands operands = scenario.OperandsFor(result);
  if (operands.bias.data) operands.bias.data += begin;
  operands.sinks = nullptr;

  SerialExecutor executor;
  Buffer workspace;
  KvCache cache;
  EXPECT_TRUE(IsOk(cache.Init(scenario.Shape())));
  EXPECT_TRUE(
      IsOk(cache.Append(0, part.kv_len, scenario.k.view().From(0, begin),
                        scenario.v.view().From(0, begin), executor)));
  EXPECT_TRUE(
      IsOk(Attend(problem, config, operands, cache, executor, workspace)));
  return result;
}

TEST(Property, TwoPartsOfTheKeysMergeIntoTheWhole) {
  for (uint32_t seed = 0; seed < Draws(150); ++seed) {
    Draw draw(seed);
    Spec spec = draw.AnySpec();
    spec.sequences.resize(1);
    const int kv_len = ++spec.sequences[0].kv_len;
    const Scenario scenario(spec);
    if (seed % 2 == 0) scenario.ProbeEdges();

    const int cut = draw.Between(0, kv_len - 1);
    const Result merged = AttendOverPart(scenario, 0, cut, draw.AnyConfig());
    const Result rest = AttendOverPart(scenario, cut, kv_len, draw.AnyConfig());
    const int v_dim = scenario.problem.ValueDim();
    const std::vector<float> zeros(v_dim);
    for (const auto [b, head, token] : scenario.Rows()) {
      SoftmaxState& state = *merged.states.Row(b, head, token);
      float* out = merged.out.Row(b, head, token);
      MergeRows(state, out, *rest.states.Row(b, head, token),
                rest.out.Row(b, head, token), v_dim);
      if (spec.sinks && state.sum != 0 && scenario.sinks[head] != -kInf) {
        MergeRows(state, out, {scenario.sinks[head], 1}, zeros.data(), v_dim);
      }
    }
    ASSERT_TRUE(Reference(scenario).Accepts(merged))
        << Describe(spec) << " cut=" << cut;
  }
}

}  // namespace
}  // namespace attune::test
