// How a config is resolved, and how it then cuts a problem into tasks.

#include "kernels/cpu/plan.h"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <vector>

#include "gtest/gtest.h"
#include "tests/kernels/draw.h"
#include "tests/kernels/scenario.h"

namespace attune::test {
namespace {

constexpr Sequence kPrefill[] = {{.q_len = 500, .kv_len = 500}};
constexpr Problem kProblem{
    .heads = 8, .kv_heads = 2, .head_dim = 100, .sequences = kPrefill};

std::vector<cpu::Task> TasksOf(const cpu::Plan& plan) {
  std::vector<cpu::Task> tasks(plan.tasks());
  plan.Write(tasks.data());
  return tasks;
}

// The rule as documented, apart from the kernels' ranges.
bool IsVisible(const Problem& problem, const Sequence& sequence, int token,
               int j) {
  const int p =
      sequence.q_start.value_or(sequence.kv_len - sequence.q_len) + token;
  const int window = problem.window;
  if (window > 0 && j <= p - window) return false;
  if (problem.mask == Mask::kCausal) return j <= p || j < sequence.prefix;
  return window == 0 || j < p + window;
}

// The row is finished once, and each key that it sees is in one task.
testing::AssertionResult CoversRow(const Problem& problem,
                                   const std::vector<cpu::Task>& tasks, int b,
                                   int kv_head, int row) {
  const Sequence& sequence = problem.sequences[b];
  std::vector<int> visits(sequence.kv_len);
  int first_splits = 0;
  for (const cpu::Task& task : tasks) {
    if (task.sequence != b || task.kv_head != kv_head || row < task.first_row ||
        row >= task.first_row + task.rows) {
      continue;
    }
    if (task.split == 0) ++first_splits;
    for (int j = task.keys.begin; j < task.keys.end; ++j) ++visits.at(j);
  }
  for (int j = 0; j < sequence.kv_len; ++j) {
    if (IsVisible(problem, sequence, row / problem.GroupSize(), j) &&
        visits[j] != 1) {
      return testing::AssertionFailure()
             << "key " << j << " is in " << visits[j] << " tasks";
    }
  }
  return testing::AssertionResult(first_splits == 1)
         << "the row is written " << first_splits << " times";
}

TEST(Resolve, IsIdempotentAndSetsEveryAxis) {
  for (uint32_t seed = 0; seed < 2000; ++seed) {
    Draw draw(seed);
    const Spec spec = draw.AnySpec();
    const Config config = draw.AnyConfig();
    const Config once = Resolve(spec.AsProblem(), config, draw.Between(1, 64));
    ASSERT_TRUE(Resolve(spec.AsProblem(), once, draw.Between(1, 64)) == once)
        << Describe(once);
    ASSERT_EQ(once.family, config.family);
    ASSERT_EQ(once.target, config.target);
    if (once.family != kFlashFamily) continue;
    ASSERT_GT(std::min({once.vtile, once.target_parallelism, once.block_m,
                        once.block_n, once.block_d, once.prefetch_streams}),
              0);
  }
}

TEST(Resolve, KeepsSupportedSizesAndRoundsOthers) {
  const Config supported{kFlashFamily, Targets().back(), 5, 7, 33, 48, 32, 2};
  const Config odd{kFlashFamily, Targets().back(), 5, 7, 33, 33, 17, 3};
  for (const Config& config : {supported, odd}) {
    EXPECT_EQ(Describe(Resolve(kProblem, config, 4)), Describe(supported));
  }
}

TEST(Resolve, FallsBackToFlashOnTheBestTarget) {
  const Config config = Resolve(kProblem, {.target = "unknown"}, 1);
  EXPECT_EQ(config.family, kFlashFamily);
  EXPECT_EQ(config.target, Targets().front());
}

TEST(Resolve, ThreePassHasNoAxisButItsTarget) {
  const Config bare{kThreePassFamily, Targets().front()};
  EXPECT_TRUE(Resolve(kProblem, {kThreePassFamily, {}, 1, 2, 3, 4, 5}, 1) ==
              bare);
}

TEST(Resolve, SurvivesExtremeSizesAndWorkerCounts) {
  const Config huge{{},      {},      INT_MAX, INT_MAX,
                    INT_MAX, INT_MAX, INT_MAX, INT_MAX};
  const Config config = Resolve(kProblem, huge, 1);
  EXPECT_EQ(config.block_m, 2000);
  EXPECT_EQ(config.block_d, 112);
  EXPECT_GT(config.block_n, 0);
  for (const int workers : {INT_MIN, 0, INT_MAX}) {
    EXPECT_GT(Resolve(kProblem, {}, workers).target_parallelism, 0) << workers;
  }
}

TEST(Plan, CoversEveryVisibleKeyExactlyOnce) {
  for (uint32_t seed = 0; seed < 500; ++seed) {
    Draw draw(seed);
    const Spec spec = draw.AnySpec();
    const Problem problem = spec.AsProblem();
    Config config = draw.AnyConfig();
    config.family = kFlashFamily;
    config = Resolve(problem, config, draw.Between(1, 64));
    SCOPED_TRACE(Describe(spec) + "\n" + Describe(config));
    const cpu::Plan plan(problem, config);
    const std::vector<cpu::Task> tasks = TasksOf(plan);

    for (int b = 0; const Sequence& sequence : problem.sequences) {
      for (int kv_head = 0; kv_head < problem.kv_heads; ++kv_head) {
        for (int row = 0; row < sequence.q_len * problem.GroupSize(); ++row) {
          ASSERT_TRUE(CoversRow(problem, tasks, b, kv_head, row));
        }
      }
      ++b;
    }

    std::vector<int> slot_uses(plan.slots());
    for (const cpu::Task& task : tasks) {
      ASSERT_EQ(task.keys.begin % cpu::kTileKeys, 0);
      ASSERT_LE(task.rows, config.block_m);
      if (task.splits > 1) ++slot_uses.at(task.first_slot + task.split);
    }
    ASSERT_EQ(std::ranges::count(slot_uses, 1), plan.slots());
    ASSERT_LT(plan.slots(), 2 * config.target_parallelism);
  }
}

TEST(Plan, SplitsTheLongestContextAmongShortOnes) {
  std::vector<Sequence> sequences(9, {.q_len = 1, .kv_len = 100});
  sequences[4].kv_len = kMaxTokens;
  const Problem problem{
      .heads = 4, .kv_heads = 1, .head_dim = 64, .sequences = sequences};
  const Config config = Resolve(problem, {.target_parallelism = 8}, 1);
  const std::vector<cpu::Task> tasks = TasksOf(cpu::Plan(problem, config));
  EXPECT_EQ(tasks.size(), 8U + 8U);
  for (const cpu::Task& task : tasks) {
    const int share = task.sequence == 4 ? kMaxTokens / 8 : 100;
    EXPECT_NEAR(task.keys.size(), share, share / 1000.0);
  }
}

}  // namespace
}  // namespace attune::test
