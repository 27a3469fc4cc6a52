// Rings, pages and plain arrays, used as an engine uses them.

#include <algorithm>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "tests/kernels/draw.h"
#include "tests/kernels/reference.h"
#include "tests/kernels/scenario.h"

namespace attune::test {
namespace {

Spec OneSequence(DType dtype, int tokens) {
  return {
      .problem = {.kv_dtype = dtype, .heads = 4, .kv_heads = 2, .head_dim = 40},
      .sequences = {{.q_len = tokens, .kv_len = tokens}}};
}

// Walks through a scenario's only sequence in steps, on a cache of its own.
class Engine {
 public:
  Engine(const Scenario& scenario, const CacheShape& shape)
      : scenario_(scenario), result_(scenario.BlankResult()) {
    EXPECT_TRUE(IsOk(cache.Init(shape)));
  }

  Status Append(int sequence, int tokens) {
    const int first = cache.Length(sequence);
    return cache.Append(sequence, tokens, scenario_.k.view().From(0, first),
                        scenario_.v.view().From(0, first), executor_);
  }

  Status AppendPoison(int tokens) {
    const std::vector<float> row(kMaxHeadDim, kNaN);
    const Tensor<const float> poison{.data = row.data()};
    return cache.Append(0, tokens, poison, poison, executor_);
  }

  // Computes the rows of a sequence's last tokens.
  Status AttendLast(int sequence, int tokens, const Config& config = {}) {
    std::vector<Sequence> sequences(sequence + 1);
    sequences.back() = {.q_len = tokens, .kv_len = cache.Length(sequence)};
    Problem problem = scenario_.problem;
    problem.sequences = sequences;
    problem.cache = cache.shape().kind;
    problem.page_size = cache.shape().page_size;
    const auto rest = [&](auto tensor) {
      tensor.batch_stride = 0;
      return tensor.From(0, cache.Length(sequence) - tokens);
    };
    return Attend(problem, config,
                  {.q = rest(scenario_.q.view()),
                   .out = rest(result_.out.view()),
                   .states = rest(result_.states.view())},
                  cache, executor_, workspace_);
  }

  const Result& result() const { return result_; }

  KvCache cache;

 private:
  const Scenario& scenario_;
  Result result_;
  SerialExecutor executor_;
  Buffer workspace_;
};

CacheShape Ring(const Scenario& scenario, int capacity) {
  CacheShape shape = scenario.Shape();
  shape.kind = CacheKind::kRing;
  shape.window = scenario.problem.window;
  shape.capacity = capacity;
  return shape;
}

CacheShape Paged(const Scenario& scenario, int page_size, int pages) {
  CacheShape shape = scenario.Shape();
  shape.sequences = 2;
  shape.kind = CacheKind::kPaged;
  shape.page_size = page_size;
  shape.pages = pages;
  return shape;
}

TEST(Ring, ChunksAndRejectedDraftsThroughManyWrapsMatchTheOracle) {
  constexpr int kTokens = 300;
  for (uint32_t seed = 0; seed < Draws(60); ++seed) {
    Draw draw(seed);
    Spec spec = OneSequence(kDTypes[seed % 4], kTokens);
    spec.problem.window = draw.Between(1, 50);
    spec.seed = seed;
    const Scenario scenario(spec);
    scenario.ProbeEdges();
    const int room = draw.Between(1, 40);
    Engine engine(scenario, Ring(scenario, spec.problem.window - 1 + room));
    for (int done = 0; done < kTokens;) {
      const int tokens = std::min(draw.Between(1, room), kTokens - done);
      ASSERT_TRUE(IsOk(engine.Append(0, tokens)));
      done += tokens;
      ASSERT_TRUE(IsOk(engine.AttendLast(0, tokens, draw.AnyConfig())));
      ASSERT_TRUE(IsOk(engine.AppendPoison(draw.Between(0, room))));
      ASSERT_TRUE(IsOk(engine.cache.Truncate(0, done)));
    }
    ASSERT_TRUE(Reference(scenario).Accepts(engine.result()))
        << Describe(spec) << " room=" << room;
  }
}

TEST(Ring, RefusesToLoseKeysThatAreStillNeeded) {
  Spec spec = OneSequence(DType::kF32, 100);
  spec.problem.window = 20;
  const Scenario scenario(spec);
  Engine engine(scenario, Ring(scenario, /*capacity=*/29));
  // An empty ring has no past to keep.
  EXPECT_TRUE(FailsWith(engine.Append(0, 30), "would overwrite"));
  ASSERT_TRUE(IsOk(engine.Append(0, 29)));
  EXPECT_TRUE(FailsWith(engine.Append(0, 11), "would overwrite"));
  EXPECT_EQ(engine.cache.Length(0), 29);
  ASSERT_TRUE(IsOk(engine.Append(0, 10)));
  ASSERT_TRUE(IsOk(engine.Append(0, 10)));
  EXPECT_EQ(engine.cache.Oldest(0), 20);

  EXPECT_TRUE(FailsWith(engine.AttendLast(0, 11), "has overwritten"));
  EXPECT_TRUE(IsOk(engine.AttendLast(0, 10)));
  EXPECT_TRUE(FailsWith(engine.cache.Truncate(0, 38), "has overwritten"));
  EXPECT_TRUE(IsOk(engine.cache.Truncate(0, 39)));
  // Rolling back does not bring the old keys back.
  EXPECT_TRUE(FailsWith(engine.AttendLast(0, 1), "has overwritten"));
  EXPECT_TRUE(IsOk(engine.cache.Truncate(0, 0)));
  EXPECT_TRUE(IsOk(engine.Append(0, 29)));
  EXPECT_TRUE(IsOk(engine.AttendLast(0, 29)));
}

TEST(Ring, NeedsAWindowThatItHolds) {
  Spec spec = OneSequence(DType::kF32, 10);
  KvCache cache;
  EXPECT_TRUE(FailsWith(cache.Init(Ring(Scenario(spec), 8)), "needs a window"));
  spec.problem.window = 9;
  EXPECT_TRUE(
      FailsWith(cache.Init(Ring(Scenario(spec), 8)), "at least its window"));
}

TEST(Paged, TwoSequencesShareAPrefix) {
  for (const DType dtype : kDTypes) {
    const Scenario scenario(OneSequence(dtype, 90));
    scenario.ProbeEdges();
    Engine engine(scenario, Paged(scenario, /*page_size=*/32, /*pages=*/4));
    KvCache& cache = engine.cache;
    ASSERT_TRUE(IsOk(cache.SetPages(0, std::vector{3, 1, 2})));
    ASSERT_TRUE(IsOk(engine.Append(0, 64)));
    ASSERT_TRUE(IsOk(engine.AttendLast(0, 64)));
    ASSERT_TRUE(IsOk(engine.AppendPoison(20)));

    ASSERT_TRUE(IsOk(cache.SetPages(1, std::vector{3, 1, 0})));
    if (dtype == DType::kInt8) {
      EXPECT_TRUE(FailsWith(cache.AdoptPages(1, 64), "statistics"));
      ASSERT_TRUE(IsOk(cache.SetKeyStatistics(1, cache.StatisticsOf(0))));
    }
    ASSERT_TRUE(IsOk(cache.AdoptPages(1, 64)));
    ASSERT_TRUE(IsOk(engine.Append(1, 26)));
    ASSERT_TRUE(IsOk(engine.AttendLast(1, 26)));
    EXPECT_TRUE(Reference(scenario).Accepts(engine.result()))
        << Describe(dtype);
  }
}

TEST(Paged, PagesBehindTheWindowCanBeUsedAgain) {
  Spec spec = OneSequence(DType::kBF16, 160);
  spec.problem.window = 17;
  const Scenario scenario(spec);
  Engine engine(scenario, Paged(scenario, /*page_size=*/16, /*pages=*/2));
  std::vector<int> pages;
  while (pages.size() < 10) {
    pages.push_back(static_cast<int>(pages.size() % 2));
    ASSERT_TRUE(IsOk(engine.cache.SetPages(0, pages)));
    ASSERT_TRUE(IsOk(engine.Append(0, 16)));
    ASSERT_TRUE(IsOk(engine.AttendLast(0, 16)));
  }
  EXPECT_TRUE(Reference(scenario).Accepts(engine.result()));
}

TEST(Paged, RefusesBadTablesAndShapes) {
  Scenario scenario(OneSequence(DType::kF32, 48));
  Engine engine(scenario, Paged(scenario, /*page_size=*/16, /*pages=*/5));
  KvCache& cache = engine.cache;
  EXPECT_TRUE(FailsWith(engine.Append(0, 1), "sequence's pages"));
  EXPECT_TRUE(FailsWith(cache.SetPages(2, {}), "no such sequence"));
  EXPECT_TRUE(FailsWith(cache.SetPages(0, std::vector{0, 5}), "no such page"));
  EXPECT_TRUE(FailsWith(cache.SetPages(0, std::vector{-1}), "no such page"));
  EXPECT_TRUE(
      FailsWith(cache.SetPages(0, std::vector{0, 1, 2, 3}), "more pages"));
  ASSERT_TRUE(IsOk(cache.SetPages(0, std::vector{4, 2})));
  EXPECT_TRUE(FailsWith(engine.Append(0, 33), "sequence's pages"));
  EXPECT_TRUE(FailsWith(cache.AdoptPages(0, 48), "sequence's pages"));
  EXPECT_TRUE(FailsWith(cache.AdoptPages(0, 17), "multiple of page_size"));
  ASSERT_TRUE(IsOk(engine.Append(0, 17)));
  EXPECT_TRUE(FailsWith(cache.AdoptPages(0, 16), "not empty"));
  EXPECT_TRUE(FailsWith(cache.SetPages(0, std::vector{4}), "too few"));

  EXPECT_TRUE(FailsWith(cache.Init(Paged(scenario, 24, 5)), "multiple of 16"));
  EXPECT_TRUE(
      FailsWith(cache.Init(Paged(scenario, 0, 5)), "needs a page_size"));
  EXPECT_TRUE(
      FailsWith(cache.Init(Paged(scenario, 16, 0)), "pages * page_size"));
  EXPECT_TRUE(FailsWith(scenario.cache.SetPages(0, {}), "not paged"));
}

TEST(Plain, RefusesWhatItCannotRead) {
  Scenario scenario(OneSequence(DType::kF32, 3));
  const Result result = scenario.BlankResult();
  SerialExecutor executor;
  Buffer workspace;
  Problem& problem = scenario.problem;
  const auto attend = [&](const auto& kv) {
    return Attend(problem, {}, scenario.OperandsFor(result), kv, executor,
                  workspace);
  };
  const PlainKv kv{scenario.k.view(), scenario.v.view()};
  EXPECT_TRUE(FailsWith(attend(kv), "must be kPlain"));
  problem.cache = CacheKind::kPlain;
  EXPECT_TRUE(FailsWith(attend(scenario.cache), "kind or page_size"));
  EXPECT_TRUE(FailsWith(attend(PlainKv{.k = kv.k}), "must not be null"));
  EXPECT_TRUE(FailsWith(KvCache().Init(scenario.Shape()), "need no KvCache"));
  problem.kv_dtype = DType::kInt8;
  EXPECT_TRUE(FailsWith(attend(kv), "f32, bf16 or f16"));
  EXPECT_TRUE(result.SameBits(scenario.BlankResult()));
}

// They differ in nothing but where a tile lies.
TEST(CacheKinds, RingsAndPagesGiveTheContiguousCachesBits) {
  for (uint32_t seed = 0; seed < Draws(150); ++seed) {
    Draw draw(seed);
    Spec spec = draw.AnySpecInAnyCache();
    const CacheKind kind = spec.problem.cache;
    // A ring's first chunk is shorter, and gives int8 other statistics.
    if (kind == CacheKind::kPlain ||
        (kind == CacheKind::kRing && spec.problem.kv_dtype == DType::kInt8)) {
      continue;
    }
    const Scenario scenario(spec);
    spec.problem.cache = CacheKind::kContiguous;
    spec.problem.page_size = 0;
    const Config config = draw.AnyConfig();
    ASSERT_TRUE(scenario.Run(config).SameBits(Scenario(spec).Run(config)))
        << Describe(scenario.spec) << "\n"
        << Describe(config);
  }
}

}  // namespace
}  // namespace attune::test
