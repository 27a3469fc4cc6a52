// How the untuned plans load many workers, and the memory that they take.

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <vector>

#include "gtest/gtest.h"
#include "kernels/cpu/plan.h"
#include "tests/kernels/draw.h"
#include "tests/kernels/scenario.h"

namespace attune::test {
namespace {

// The query-key pairs that the task really computes, counted one row at a time.
double Pairs(const Problem& problem, const cpu::Task& task) {
  double pairs = 0;
  for (int row = task.first_row; row < task.first_row + task.rows; ++row) {
    const int token = row / problem.GroupSize();
    pairs += Intersect(task.keys,
                       VisibleKeys(problem, problem.sequences[task.sequence],
                                   token, token))
                 .size();
  }
  return pairs;
}

// The share of the workers' time that is spent on tasks. Each drains its own
// run, and then helps with the next ones, as in TaskQueue.
double Utilisation(const Spec& spec, int workers) {
  const Problem problem = spec.AsProblem();
  const Config config = Resolve(problem, {}, workers);
  const cpu::Plan plan(problem, config);
  std::vector<cpu::Task> tasks(plan.tasks());
  plan.Write(tasks.data());
  std::vector<size_t> starts(workers + 1, tasks.size());
  for (int i = 0; i < workers; ++i) starts[i] = FirstTaskOf(tasks, i, workers);

  std::vector<size_t> next = starts;
  std::vector<double> clocks(workers);
  for (size_t left = tasks.size(); left > 0; --left) {
    const auto idle = std::ranges::min_element(clocks);
    size_t run = idle - clocks.begin();
    while (next[run] == starts[run + 1]) run = (run + 1) % workers;
    *idle += Pairs(problem, tasks[next[run]++]);
  }
  return std::reduce(clocks.begin(), clocks.end()) / workers /
         std::ranges::max(clocks);
}

Spec Shape(int heads, int kv_heads, std::vector<Sequence> sequences,
           int window = 0) {
  return {.problem = {.heads = heads,
                      .kv_heads = kv_heads,
                      .head_dim = 128,
                      .window = window},
          .sequences = std::move(sequences)};
}

TEST(Balance, CommonShapesKeepManyWorkersBusy) {
  std::vector<Sequence> mixed(30, {1, 3000});
  mixed.insert(mixed.end(), {{512, 512}, {1, 60000}});
  for (const Spec& spec :
       {Shape(32, 8, {{2048, 2048}}), Shape(32, 8, {{512, 512}}),
        Shape(8, 4, {{1024, 1024}}), Shape(8, 4, {{4096, 4096}}, 1024),
        Shape(32, 8, {{128, 8192}}), Shape(32, 8, {{1, 8192}}),
        Shape(4, 1, {{1, 32768}}),
        Shape(28, 4, std::vector<Sequence>(7, {1, 5000})),
        Shape(32, 8, mixed)}) {
    for (const int workers : {2, 3, 64, 96, 128}) {
      EXPECT_GT(Utilisation(spec, workers), 0.85)
          << Describe(spec) << " workers=" << workers;
    }
  }
}

TEST(Balance, AnyLargeShapeKeepsManyWorkersBusy) {
  double total = 0;
  constexpr int kDraws = 200;
  for (uint32_t seed = 0; seed < kDraws; ++seed) {
    Draw draw(seed);
    std::vector<Sequence> sequences(draw.OneIn(2) ? 1 : draw.Between(2, 32));
    for (Sequence& sequence : sequences) {
      sequence.q_len = draw.OneIn(4) ? draw.Between(1, 1000) : 1;
      sequence.kv_len = sequence.q_len + draw.Between(8000, 30000);
    }
    const int kv_heads = draw.Between(2, 8);
    const Spec spec =
        Shape(kv_heads * draw.Between(4, 16), kv_heads, sequences);
    const int workers = draw.Between(64, 128);
    const double utilisation = Utilisation(spec, workers);
    ASSERT_GT(utilisation, 0.8) << Describe(spec) << " workers=" << workers;
    total += utilisation;
  }
  EXPECT_GT(total / kDraws, 0.95);
}

TEST(Workspace, DoesNotGrowWithTheContext) {
  for (const DType dtype : kDTypes) {
    for (const int q_len : {1, 512}) {
      const auto bytes = [&](int kv_len) {
        Spec spec = Shape(32, 8, {{q_len, kv_len}});
        spec.problem.kv_dtype = dtype;
        return WorkspaceBytes(spec.AsProblem(), {}, /*workers=*/64);
      };
      EXPECT_LE(bytes(128 << 10), bytes(8 << 10) * 1.02) << Describe(dtype);
      EXPECT_LE(bytes(kMaxTokens), bytes(8 << 10) * 1.02) << Describe(dtype);
    }
  }
}

}  // namespace
}  // namespace attune::test
