#include "attune/layer.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "attune/thread_pool.h"
#include "tests/layer/support.h"

namespace attune::test {
namespace {

struct Plan {
  Problem problem = {.heads = 4, .kv_heads = 2, .head_dim = 32};
  DType weights = DType::kF32;
  int model_dim = 48;
  bool norms = true;
  std::optional<RopeSettings> rope = RopeSettings{32};
  bool sinks = false;
  std::vector<int> lengths = {40};
  int capacity = 0;  // Zero for the longest sequence.
};

// A random layer and tokens, and what the oracle makes of them.
class Model {
 public:
  explicit Model(const Plan& plan, unsigned seed = 1)
      : plan_(plan), random_(seed) {
    const Problem& p = plan.problem;
    const int rows =
        (p.heads + p.kv_heads) * p.head_dim + p.kv_heads * p.ValueDim();
    exact_ = {.qkv = Draw(rows, plan.model_dim, 1 / std::sqrt(plan.model_dim)),
              .out = Draw(plan.model_dim, p.heads * p.ValueDim(), 0.1),
              .q_norm = plan.norms ? Draw(1, p.head_dim, 0.2).data : nullptr,
              .k_norm = plan.norms ? Draw(1, p.head_dim, 0.2).data : nullptr,
              .rope = plan.rope,
              .sinks = plan.sinks ? Draw(1, p.heads, 1).data : nullptr};
    for (const auto& [packed, source] :
         {std::pair{&qkv_, exact_.qkv}, {&out_, exact_.out}}) {
      EXPECT_TRUE(
          packed->Init({plan.weights, source.rows, source.columns}).ok());
      EXPECT_TRUE(packed->SetRows(0, source).ok());
    }
    EXPECT_TRUE(rope_.InitForRope(plan.rope.value_or(RopeSettings())).ok());
    layer = {&qkv_,
             &out_,
             exact_.q_norm,
             exact_.k_norm,
             plan.rope ? &rope_ : nullptr,
             nullptr,
             exact_.sinks};
    for (const int length : plan.lengths)
      x_.push_back(Draw(length, plan.model_dim, 1));
    Restart();
  }

  void Restart() {
    const Problem& p = plan_.problem;
    const int batch = static_cast<int>(x_.size());
    const int longest = std::ranges::max(plan_.lengths);
    const int pages = p.page_size == 0 ? 0 : (longest - 1) / p.page_size + 1;
    ASSERT_OK(cache.Init({p.kv_dtype, batch, p.kv_heads, p.head_dim, p.v_dim,
                          plan_.capacity != 0 ? plan_.capacity : longest,
                          p.cache, p.cache == CacheKind::kRing ? p.window : 0,
                          p.page_size, pages * batch}));
    for (int b = 0; pages != 0 && b < batch; ++b) {
      std::vector<int> own(pages);
      std::iota(own.rbegin(), own.rend(), b * pages);
      ASSERT_OK(cache.SetPages(b, own));
    }
    outputs_.assign(batch, {});
  }

  // Runs up to this many more tokens of each sequence, in place, and in just
  // the memory that the call asks for.
  Status Step(const std::vector<int>& counts, Executor& executor,
              const LayerConfig& config = {}) {
    std::vector<Sequence> sequences;
    Floats rows;
    for (int b = 0; b < std::ssize(x_); ++b) {
      const int end = std::min(cache.Length(b) + counts[b], x_[b].rows);
      sequences.push_back({.q_len = end - cache.Length(b), .kv_len = end});
      rows.insert(rows.end(), x_[b].Row(cache.Length(b)), x_[b].Row(end));
    }
    Problem problem = plan_.problem;
    problem.sequences = sequences;
    const int dim = plan_.model_dim;
    const Matrix<float> tokens{rows.data(), static_cast<int>(rows.size()) / dim,
                               dim};
    const size_t bytes = WorkspaceBytes(problem, layer, config, cache.shape(),
                                        executor.Workers());
    EXPECT_TRUE(memory_.Reserve(bytes).ok());
    std::fill_n(memory_.data(), bytes, std::byte{0xFF});
    Buffer workspace({memory_.data(), bytes});
    const Status status = AttendLayer(problem, layer, config, tokens, tokens,
                                      cache, executor, workspace);
    for (int b = 0, row = 0; status.ok() && b < std::ssize(x_);
         row += sequences[b++].q_len) {
      outputs_[b].insert(outputs_[b].end(), tokens.Row(row),
                         tokens.Row(row + sequences[b].q_len));
    }
    return status;
  }

  bool IsDone() const {
    return std::ranges::equal(outputs_, plan_.lengths, {},
                              [&](const Floats& values) {
                                return std::ssize(values) / plan_.model_dim;
                              });
  }
  const Floats& Output(int b) const { return outputs_[b]; }

  oracle::Values Expected(int b) const {
    Problem p = plan_.problem;
    const int length = x_[b].rows;
    const Sequence whole{.q_len = length, .kv_len = length};
    p.sequences = {&whole, 1};
    Floats keys(size_t{1} * p.kv_heads * length * p.head_dim);
    Floats values(size_t{1} * p.kv_heads * length * p.ValueDim());
    const Tensor<float> k =
        HeadMajor(keys.data(), p.kv_heads, length, p.head_dim);
    const Tensor<float> v =
        HeadMajor(values.data(), p.kv_heads, length, p.ValueDim());
    for (int i = 0; i < length; ++i)
      oracle::AppendToken(p, exact_, x_[b].Row(i), 0, i, k, v);
    oracle::Values all;
    for (int i = 0; i < length; ++i) {
      const oracle::Values row = oracle::Multiply(
          exact_.out, oracle::AttendHeads(p, exact_, x_[b].Row(i), 0, i, k, v));
      all.insert(all.end(), row.begin(), row.end());
    }
    return all;
  }

  Layer layer;
  KvCache cache;

 private:
  Matrix<const float> Draw(int rows, int columns, double deviation) {
    return {
        arrays_
            .emplace_back(random_.Normal(size_t{1} * rows * columns, deviation))
            .data(),
        rows, columns};
  }

  Plan plan_;
  Random random_;
  std::vector<Floats> arrays_;
  oracle::Layer exact_;
  Weights qkv_;
  Weights out_;
  Frequencies rope_;
  std::vector<Matrix<const float>> x_;
  std::vector<Floats> outputs_;
  Buffer memory_;
};

double BoundOf(DType cache, DType weights) {
  constexpr std::array kBounds = {2e-5, 8e-3, 2e-3, 2e-2};
  return std::max(kBounds.at(static_cast<size_t>(cache)),
                  kBounds.at(static_cast<size_t>(weights)));
}

Plan DrawPlan(Random& random) {
  Plan plan;
  Problem& p = plan.problem;
  p.kv_dtype = static_cast<DType>(random.OneIn(2) ? 0 : random.Between(1, 3));
  p.kv_heads = random.Between(1, 3);
  p.heads = p.kv_heads * random.Between(1, 3);
  p.head_dim = random.Between(24, 70);
  p.v_dim = random.OneIn(3) ? random.Between(16, 40) : 0;
  p.softcap = random.OneIn(2) ? 0 : 5;
  p.scale = random.OneIn(2) ? 0 : 0.1;
  p.cache = static_cast<CacheKind>(random.Between(0, 2));
  if (p.cache == CacheKind::kRing || random.OneIn(3))
    p.window = random.Between(1, 20);
  if (p.cache == CacheKind::kRing)
    plan.capacity = p.window + random.Between(0, 20);
  if (p.cache == CacheKind::kPaged) p.page_size = 16;
  plan.weights = random.OneIn(3) ? DType::kBF16 : DType::kF32;
  plan.model_dim = random.Between(20, 50);
  plan.norms = random.OneIn(2);
  plan.sinks = random.OneIn(4);
  plan.rope =
      RopeSettings{p.head_dim / random.Between(1, 2),
                   random.OneIn(2) ? 1e4 : 1e6, random.OneIn(2) ? 1.0 : 8.0};
  if (random.OneIn(6)) plan.rope.reset();
  plan.lengths.resize(random.OneIn(8) ? 9 : random.Between(1, 3));
  for (int& length : plan.lengths) length = random.Between(4, 50);
  return plan;
}

TEST(Layer, MatchesTheOracleOnBatchesAtDifferentPositions) {
  ThreadPool pool(3);
  for (unsigned seed = 0; seed < 80; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Plan plan = DrawPlan(random);
    Model model(plan, seed);
    while (!model.IsDone()) {
      std::vector<int> counts(plan.lengths.size());
      for (int& count : counts)
        count = random.Between(0, random.OneIn(2) ? 2 : 45);
      const std::string_view target = random.OneOf(Targets());
      ASSERT_OK(model.Step(
          counts, pool,
          {{.target = target, .block_n = random.Between(0, 64)},
           {.family = random.OneIn(5) ? kThreePassFamily : kFlashFamily,
            .target = target,
            .target_parallelism = random.Between(0, 30)},
           {.target = target, .block_m = random.Between(0, 20)}}));
    }
    for (int b = 0; b < std::ssize(plan.lengths); ++b) {
      EXPECT_LE(RelativeError(model.Output(b), model.Expected(b)),
                BoundOf(plan.problem.kv_dtype, plan.weights));
    }
  }
}

// The ring wraps six times, so most of its slots hold keys from before the
// window, which must stay out of the denominator.
TEST(Layer, OnePieceChunksAndSingleTokensAgreeThroughWrapsOfTheRing) {
  ThreadPool pool(2);
  Plan plan{.lengths = {200}};
  plan.problem.window = 11;
  Model unwrapped(plan);
  ASSERT_OK(unwrapped.Step({200}, pool));
  plan.problem.cache = CacheKind::kRing;
  plan.capacity = 16;
  Model model(plan);
  const oracle::Values expected = model.Expected(0);
  for (const int chunk : {200, 37, 6, 1}) {
    model.Restart();
    while (!model.IsDone()) ASSERT_OK(model.Step({chunk}, pool));
    EXPECT_TRUE(IsNear(model.Output(0), expected, 5e-6, 0)) << chunk;
    EXPECT_TRUE(
        IsNear(model.Output(0), oracle::ValuesOf(unwrapped.Output(0)), 5e-6, 0))
        << chunk;
  }
}

// RoPE makes scores depend on distances alone, so the same tokens must give
// the same outputs wherever the window lies.
TEST(Layer, StaysAccurateAtPosition131072) {
  SerialExecutor serial;
  Plan plan{.lengths = {30}, .capacity = 4096};
  plan.problem.window = 8;
  plan.problem.cache = CacheKind::kRing;
  Model model(plan);
  Random random(1);
  const Floats x = random.Normal(size_t{30} * plan.model_dim);
  const Floats zeros(plan.problem.head_dim);
  std::vector<Floats> outputs;
  for (const int start : {0, 131072}) {
    model.Restart();
    while (model.cache.Length(0) < start)
      ASSERT_OK(
          model.cache.Append(0, 2048, {zeros.data()}, {zeros.data()}, serial));
    const Sequence sequence{.q_len = 30, .kv_len = start + 30};
    Problem problem = plan.problem;
    problem.sequences = {&sequence, 1};
    Floats out(x.size());
    Buffer workspace;
    ASSERT_OK(AttendLayer(
        problem, model.layer, {}, Matrix{x.data(), 30, plan.model_dim},
        {out.data(), 30, plan.model_dim}, model.cache, serial, workspace));
    outputs.emplace_back(out.begin() + ptrdiff_t{8} * plan.model_dim,
                         out.end());
  }
  EXPECT_LE(RelativeError(outputs[1], oracle::ValuesOf(outputs[0])), 2e-6);
}

TEST(Layer, ACallThatFailsLeavesTheCacheAsItWas) {
  SerialExecutor serial;
  const Plan plan{.lengths = {10, 40}, .capacity = 20};
  Model model(plan);
  EXPECT_TRUE(Fails(model.Step({10, 40}, serial), "capacity"));
  EXPECT_TRUE(
      Fails(model.Step({1, 1}, serial, {.qkv = {.vtile = -1}}), "negative"));
  EXPECT_TRUE(
      Fails(model.Step({1, 1}, serial, {.attention = {.family = "other"}}),
            "family"));
  EXPECT_TRUE(
      Fails(model.Step({1, 1}, serial, {.out = {.vtile = -1}}), "negative"));

  Floats values(size_t{2} * plan.model_dim);
  const Matrix<float> row{values.data(), 1, plan.model_dim};
  Buffer workspace;
  const auto call = [&](Sequence sequence, const Layer& layer, Matrix<float> x,
                        Matrix<float> out) {
    Problem problem = plan.problem;
    problem.sequences = {&sequence, 1};
    return AttendLayer(problem, layer, {}, x, out, model.cache, serial,
                       workspace);
  };
  Frequencies wide;
  ASSERT_OK(wide.InitForRope({64}));
  const Layer& layer = model.layer;
  EXPECT_TRUE(Fails(call({1, 5}, layer, row, row), "length in the cache"));
  EXPECT_TRUE(Fails(call({1, 1, 0, 3}, layer, row, row), "q_start"));
  EXPECT_TRUE(Fails(call({2, 2}, layer, row, row), "a row for each new token"));
  EXPECT_TRUE(
      Fails(call({1, 1}, layer, {row.data, 1, 5}, row), "as many columns"));
  EXPECT_TRUE(Fails(call({1, 1}, layer, row, {row.data, 1, 5}), "out needs"));
  EXPECT_TRUE(Fails(call({1, 1}, {}, row, row), "null"));
  EXPECT_TRUE(
      Fails(call({1, 1}, {layer.out, layer.qkv}, row, row), "do not fit"));
  EXPECT_TRUE(
      Fails(call({1, 1}, {.qkv = layer.qkv, .out = layer.out, .rope = &wide},
                 row, row),
            "RoPE"));
  EXPECT_EQ(model.cache.Length(0), 0);
  EXPECT_EQ(model.cache.Length(1), 0);
}

TEST(Layer, RefusesToCutTokensThatSeeLaterOnes) {
  SerialExecutor serial;
  Plan plan{.capacity = 16};
  plan.problem.window = 8;
  plan.problem.cache = CacheKind::kRing;
  plan.problem.mask = Mask::kNone;
  EXPECT_TRUE(Fails(Model(plan).Step({40}, serial), "would overwrite"));
}

}  // namespace
}  // namespace attune::test
