#include "attune/product.h"

#include <array>

#include "attune/config.h"
#include "attune/thread_pool.h"
#include "tests/kernels/executors.h"
#include "tests/layer/support.h"

namespace attune::test {
namespace {

// Values that bf16 holds, so that every dtype must be as exact as f32.
struct RandomMatrix {
  RandomMatrix(Random& random, int rows, int columns, double deviation)
      : stride(columns + random.Between(0, 3)),
        values(random.Normal(static_cast<size_t>(rows - 1) * stride + columns,
                             deviation)),
        halves(CutToBFloat16(values)),
        f32{values.data(), rows, columns, stride},
        bf16{halves.data(), rows, columns, stride} {}

  // In two parts, the later first, and one from each dtype.
  void PackInto(Weights& weights, DType dtype, Random& random) const {
    ASSERT_OK(weights.Init({dtype, f32.rows, f32.columns}));
    const int cut = random.Between(0, f32.rows - 1);
    ASSERT_OK(weights.SetRows(
        cut, Matrix<const BFloat16>{bf16.Row(cut), f32.rows - cut, f32.columns,
                                    stride}));
    ASSERT_OK(weights.SetRows(
        0, Matrix<const float>{f32.data, cut, f32.columns, stride}));
  }

  ptrdiff_t stride;
  Floats values;
  std::vector<BFloat16> halves;
  Matrix<const float> f32;
  Matrix<const BFloat16> bf16;
};

ProductConfig DrawConfig(Random& random) {
  const auto size = [&](int max) {
    return random.OneIn(4) ? 0 : random.Between(1, max);
  };
  return {random.OneOf(Targets()),
          size(14),
          size(150),
          size(100),
          size(200),
          size(5),
          random.OneIn(2)};
}

void CheckRandomProduct(unsigned seed, Executor& executor) {
  Random random(seed);
  const DType dtype = random.OneIn(2) ? DType::kF32 : DType::kBF16;
  const int rows = random.Between(1, random.OneIn(2) ? 20 : 150);
  const int columns = random.Between(1, random.OneIn(4) ? 600 : 70);
  const int tokens =
      random.OneIn(3) ? 1 : random.Between(2, random.OneIn(4) ? 110 : 30);
  const auto form = static_cast<ProductForm>(random.Between(0, 2));
  const std::array sources = {
      RandomMatrix(random, rows, columns, 1 / std::sqrt(columns)),
      RandomMatrix(random, rows, columns, 1 / std::sqrt(columns))};
  std::array<Weights, 2> weights;
  for (int i = 0; i < 2; ++i) sources[i].PackInto(weights[i], dtype, random);
  const RandomMatrix source(random, tokens, columns, 1);
  const Activations x = random.OneIn(2) ? Activations(source.f32) : source.bf16;
  const ProductConfig config = DrawConfig(random);

  // Exactly the memory that it asks for, full of NaN.
  const size_t bytes = WorkspaceBytes({weights[0].shape(), tokens, form},
                                      config, executor.Workers());
  Buffer memory;
  ASSERT_OK(memory.Reserve(bytes));
  std::fill_n(memory.data(), bytes, std::byte{0xFF});
  Buffer workspace({memory.data(), bytes});

  constexpr float kUntouched = 7;
  const ptrdiff_t stride = rows + 1;
  Floats a(tokens * stride, kUntouched);
  Floats b = a;
  const Matrix<float> out_a{a.data(), tokens, rows, stride};
  const Matrix<float> out_b{b.data(), tokens, rows, stride};
  if (form == ProductForm::kSingle) {
    ASSERT_OK(Multiply(weights[0], config, x, out_a, executor, workspace));
  } else if (form == ProductForm::kPair) {
    ASSERT_OK(MultiplyBoth(weights[0], weights[1], config, x, out_a, out_b,
                           executor, workspace));
  } else {
    std::vector<BFloat16> gated = CutToBFloat16(a);
    ASSERT_OK(MultiplyGated(weights[0], weights[1], config, x,
                            {gated.data(), tokens, rows, stride}, executor,
                            workspace));
    a = Widened(gated);
  }
  for (int token = 0; token < tokens; ++token) {
    const oracle::Values row(source.f32.Row(token),
                             source.f32.Row(token) + columns);
    oracle::Values first = oracle::Multiply(sources[0].f32, row);
    const oracle::Values second = oracle::Multiply(sources[1].f32, row);
    const bool is_gated = form == ProductForm::kGated;
    for (int i = 0; is_gated && i < rows; ++i)
      first[i] = oracle::Gelu({first[i]})[0] * second[i];
    const std::span got(a.begin() + token * stride, rows + 1);
    first.push_back(kUntouched);
    ASSERT_TRUE(IsNear(got, first, 2e-5, is_gated ? 0x1p-8 : 0));
    if (form == ProductForm::kPair) {
      ASSERT_TRUE(IsNear({out_b.Row(token), second.size()}, second, 2e-5, 0));
    }
  }
}

TEST(Product, AnyConfigMatchesTheOracleOnAnyShape) {
  ThreadPool pool(3);
  BackwardExecutor backward(7);
  for (unsigned seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    CheckRandomProduct(seed,
                       seed % 2 == 0 ? static_cast<Executor&>(pool) : backward);
  }
}

TEST(Product, KeepsAllOfAnF32AndRoundsToTheNearestBFloat16) {
  const float value = 1 + 0x1p-8F + 0x1p-20F;
  const float one = 1;
  SerialExecutor serial;
  Buffer workspace;
  for (const auto& [dtype, want] :
       {std::pair{DType::kF32, value}, {DType::kBF16, 1 + 0x1p-7F}}) {
    Weights weights;
    ASSERT_OK(weights.Init({dtype, 1, 1}));
    ASSERT_OK(weights.SetRows(0, Matrix{&value, 1, 1}));
    float out = 0;
    ASSERT_OK(Multiply(weights, {}, Matrix{&one, 1, 1}, {&out, 1, 1}, serial,
                       workspace));
    EXPECT_EQ(out, want);
  }
}

TEST(Product, NamesWhatIsWrong) {
  SerialExecutor serial;
  Buffer workspace;
  Floats values(64);
  const Matrix<float> x{values.data(), 2, 4};
  const Matrix<float> out{values.data() + 32, 2, 3};
  Weights weights;
  Weights other;
  EXPECT_TRUE(
      Fails(Multiply(weights, {}, x, out, serial, workspace), "no rows"));
  EXPECT_TRUE(Fails(weights.Init({DType::kInt8, 3, 4}), "f32 or bf16"));
  EXPECT_TRUE(Fails(weights.Init({DType::kF32, 0, 4}), "from 1 to"));
  EXPECT_TRUE(Fails(weights.Init({DType::kF32, 3, INT32_MAX}), "from 1 to"));
  ASSERT_OK(weights.Init({DType::kF32, 3, 4}));
  ASSERT_OK(other.Init({DType::kBF16, 3, 4}));
  EXPECT_TRUE(Fails(weights.SetRows(2, x), "do not fit"));
  EXPECT_TRUE(Fails(weights.SetRows(0, out), "do not fit"));
  EXPECT_TRUE(Fails(Multiply(weights, {}, out, out, serial, workspace),
                    "as many columns"));
  EXPECT_TRUE(
      Fails(Multiply(weights, {}, x, {out.data, 1, 3}, serial, workspace),
            "a row for each token"));
  EXPECT_TRUE(
      Fails(Multiply(weights, {.block_n = -1}, x, out, serial, workspace),
            "negative"));
  EXPECT_TRUE(
      Fails(MultiplyBoth(weights, other, {}, x, out, out, serial, workspace),
            "differ"));
  Buffer none(std::span<std::byte>{});
  EXPECT_TRUE(Fails(Multiply(weights, {}, x, out, serial, none), "too small"));
  ASSERT_OK(Multiply(weights, {}, Matrix<float>{nullptr, 0, 4}, {nullptr, 0, 3},
                     serial, none));
}

}  // namespace
}  // namespace attune::test
