// Each error names its cause, and the call that failed has changed nothing.

#include <bit>
#include <climits>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <vector>

#include "gtest/gtest.h"
#include "tests/kernels/executors.h"
#include "tests/kernels/reference.h"
#include "tests/kernels/scenario.h"

namespace attune::test {
namespace {

template <class T, class Field>
T With(T object, Field T::* field, std::type_identity_t<Field> value) {
  object.*field = value;
  return object;
}

// The arguments of a good call, for a test to spoil.
class Errors : public testing::Test {
 protected:
  void ExpectRefused(const Problem& spoiled, std::string_view cause) {
    const size_t workspace_bytes = workspace.size();
    EXPECT_TRUE(FailsWith(
        Attend(spoiled, config, operands, cache, executor, workspace), cause));
    EXPECT_TRUE(result.SameBits(scenario.BlankResult())) << cause;
    EXPECT_EQ(workspace.size(), workspace_bytes) << cause;
  }

  void ExpectInvalid(const Problem& spoiled, std::string_view cause) {
    EXPECT_TRUE(FailsWith(Validate(spoiled), cause));
    ExpectRefused(spoiled, cause);
  }

  void ExpectInvalid(Sequence sequence, std::string_view cause) {
    const Sequence sequences[] = {problem.sequences[0], sequence};
    ExpectInvalid(With(problem, &Problem::sequences, sequences), cause);
  }

  void TearDown() override {
    EXPECT_TRUE(Reference(scenario).Accepts(scenario.Run({})))
        << "the cache has changed";
  }

  Scenario scenario{
      {.problem = {.heads = 4, .kv_heads = 2, .head_dim = 16},
       .sequences = {{.q_len = 2, .kv_len = 20}, {.q_len = 1, .kv_len = 5}}}};
  Problem problem = scenario.problem;
  KvCache& cache = scenario.cache;
  Config config;
  Result result = scenario.BlankResult();
  Operands operands = scenario.OperandsFor(result);
  BackwardExecutor executor{2};
  Buffer workspace;
};

TEST_F(Errors, ProblemFieldsOutOfRange) {
  ExpectInvalid(With(problem, &Problem::kv_dtype, std::bit_cast<DType>(-1)),
                "kv_dtype must");
  ExpectInvalid(With(problem, &Problem::mask, std::bit_cast<Mask>(-1)),
                "mask must");
  for (const int heads : {-4, 0, kMaxHeads + 2}) {
    ExpectInvalid(With(problem, &Problem::heads, heads), "heads must be from");
    ExpectInvalid(With(problem, &Problem::kv_heads, heads), "kv_heads must");
  }
  ExpectInvalid(With(problem, &Problem::heads, 3), "divisible");
  ExpectInvalid(With(problem, &Problem::head_dim, 0), "head_dim must");
  for (const int dim : {-1, kMaxHeadDim + 1}) {
    ExpectInvalid(With(problem, &Problem::head_dim, dim), "head_dim must");
    ExpectInvalid(With(problem, &Problem::v_dim, dim), "v_dim must");
  }
  for (const int window : {-1, kMaxTokens + 1}) {
    ExpectInvalid(With(problem, &Problem::window, window), "window must");
  }
  for (const float value : {-1.0F, 1e-13F, 1e13F, kInf, kNaN}) {
    ExpectInvalid(With(problem, &Problem::scale, value), "scale must");
    ExpectInvalid(With(problem, &Problem::softcap, value), "softcap must");
  }
  const std::vector<Sequence> too_many(kMaxBatch + 1);
  ExpectInvalid(With(problem, &Problem::sequences, too_many), "batch must");
}

TEST_F(Errors, SequenceFieldsOutOfRange) {
  for (const int length : {-1, kMaxTokens + 1}) {
    ExpectInvalid(Sequence{.q_len = length}, "q_len must");
    ExpectInvalid(Sequence{.kv_len = length}, "kv_len must");
    ExpectInvalid(Sequence{.prefix = length}, "prefix must");
  }
  for (const int start : {INT_MIN, -kMaxTokens - 1, kMaxTokens + 1}) {
    ExpectInvalid(Sequence{.q_start = start}, "q_start must");
  }
  problem.heads = kMaxHeads;
  ExpectInvalid(Sequence{.q_len = kMaxTokens}, "at most 2^30");
}

TEST_F(Errors, TheLimitsThemselvesAreValid) {
  const std::vector<Sequence> sequences(kMaxBatch, {.q_len = kMaxTokens,
                                                    .kv_len = kMaxTokens,
                                                    .prefix = kMaxTokens,
                                                    .q_start = -kMaxTokens});
  EXPECT_TRUE(IsOk(Validate({.heads = kMaxHeads,
                             .kv_heads = 16,
                             .head_dim = kMaxHeadDim,
                             .window = kMaxTokens,
                             .scale = 1e-12F,
                             .softcap = 1e12F,
                             .sequences = sequences})));
}

TEST_F(Errors, BadConfig) {
  config.family = "flush";
  ExpectRefused(problem, "family must");
  for (int Config::* axis :
       {&Config::vtile, &Config::target_parallelism, &Config::block_m,
        &Config::block_n, &Config::block_d, &Config::prefetch_streams}) {
    config = With(Config(), axis, -1);
    ExpectRefused(problem, "must not be negative");
  }
}

TEST_F(Errors, ProblemThatIsNotTheCaches) {
  constexpr std::string_view kCause = "is not the problem's";
  ExpectRefused(With(problem, &Problem::kv_dtype, DType::kBF16), kCause);
  ExpectRefused(With(problem, &Problem::kv_heads, 1), kCause);
  ExpectRefused(With(problem, &Problem::head_dim, 8), kCause);
  ExpectRefused(With(problem, &Problem::v_dim, 8), kCause);
  const Sequence three[3];
  ExpectRefused(With(problem, &Problem::sequences, three), "more sequences");
  for (const int kv_len : {4, 6}) {
    const Sequence sequences[] = {{}, {.q_len = 1, .kv_len = kv_len}};
    ExpectRefused(With(problem, &Problem::sequences, sequences),
                  "length in the cache");
  }
}

TEST_F(Errors, CacheThatWasNeverInitialised) {
  KvCache blank;
  EXPECT_TRUE(
      FailsWith(Attend(problem, config, operands, blank, executor, workspace),
                "more sequences"));
  EXPECT_TRUE(FailsWith(blank.Append(0, 0, {}, {}, executor), "no such"));
}

TEST_F(Errors, NullOperands) {
  const Operands good = operands;
  operands.q = {};
  ExpectRefused(problem, "must not be null");
  operands = With(good, &Operands::out, {});
  ExpectRefused(problem, "must not be null");
}

TEST_F(Errors, NoWorkNeedsNoOperands) {
  const Sequence idle[2];
  for (const Config& kernel : EveryKernel()) {
    for (const size_t batch : {0, 2}) {
      problem.sequences = {idle, batch};
      EXPECT_TRUE(
          IsOk(Attend(problem, kernel, {}, cache, executor, workspace)));
    }
  }
  EXPECT_TRUE(IsOk(cache.Append(0, /*tokens=*/0, {}, {}, executor)));
}

TEST_F(Errors, ExecutorWithoutWorkers) {
  executor = BackwardExecutor(0);
  ExpectRefused(problem, "no workers");
}

TEST_F(Errors, UnfitWorkspace) {
  for (const std::string_view family : {kFlashFamily, kThreePassFamily}) {
    config.family = family;
    const size_t bytes = WorkspaceBytes(problem, config, executor.Workers());
    Buffer memory;
    ASSERT_TRUE(IsOk(memory.Reserve(bytes + 4)));
    workspace = Buffer({memory.data(), bytes - 1});
    ExpectRefused(problem, "too small");
    workspace = Buffer({memory.data() + 4, bytes});
    ExpectRefused(problem, "not aligned");
  }
}

TEST_F(Errors, BadCacheShape) {
  const CacheShape shape = scenario.Shape();
  const auto init = [&](int CacheShape::* field, int value) {
    return cache.Init(With(shape, field, value));
  };
  EXPECT_TRUE(FailsWith(
      cache.Init(With(shape, &CacheShape::dtype, std::bit_cast<DType>(-1))),
      "dtype must"));
  for (const int value : {-1, INT_MAX}) {
    EXPECT_TRUE(FailsWith(init(&CacheShape::v_dim, value), "v_dim must"));
  }
  for (const int value : {-1, 0, INT_MAX}) {
    EXPECT_TRUE(FailsWith(init(&CacheShape::sequences, value), "sequences"));
    EXPECT_TRUE(FailsWith(init(&CacheShape::kv_heads, value), "kv_heads"));
    EXPECT_TRUE(FailsWith(init(&CacheShape::head_dim, value), "head_dim"));
    EXPECT_TRUE(FailsWith(init(&CacheShape::capacity, value), "capacity"));
  }
}

TEST_F(Errors, UnfitCacheMemory) {
  const CacheShape shape = scenario.Shape();
  const size_t bytes = KvCache::Bytes(shape);
  Buffer memory;
  ASSERT_TRUE(IsOk(memory.Reserve(bytes + 4)));
  EXPECT_TRUE(FailsWith(cache.Init(shape, Buffer({memory.data(), bytes - 1})),
                        "too small"));
  EXPECT_TRUE(FailsWith(cache.Init(shape, Buffer({memory.data() + 4, bytes})),
                        "not aligned"));
}

TEST_F(Errors, BadAppend) {
  const Tensor<const float> k = scenario.k.view();
  for (const int sequence : {-1, 2}) {
    EXPECT_TRUE(
        FailsWith(cache.Append(sequence, 1, k, k, executor), "no such"));
  }
  EXPECT_TRUE(FailsWith(cache.Append(1, -1, k, k, executor), "negative"));
  for (const int tokens : {16, INT_MAX}) {
    EXPECT_TRUE(FailsWith(cache.Append(1, tokens, k, k, executor), "capacity"));
  }
  EXPECT_TRUE(FailsWith(cache.Append(1, 1, {}, k, executor), "null"));
  EXPECT_TRUE(FailsWith(cache.Append(1, 1, k, {}, executor), "null"));
}

TEST_F(Errors, BadTruncate) {
  for (const int sequence : {-1, 2}) {
    EXPECT_TRUE(FailsWith(cache.Truncate(sequence, 0), "no such"));
  }
  for (const int length : {-1, 6}) {
    EXPECT_TRUE(FailsWith(cache.Truncate(1, length), "length must"));
  }
}

}  // namespace
}  // namespace attune::test
