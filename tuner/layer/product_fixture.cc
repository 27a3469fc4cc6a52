#include <algorithm>
#include <cmath>
#include <random>

#include "attune/layer_oracle.h"
#include "kernels/layer/product_call.h"
#include "tuner/cpu/backend.h"
#include "tuner/layer/called_stage.h"
#include "tuner/layer/expected_rows.h"
#include "tuner/layer/families.h"
#include "tuner/layer/fixtures.h"
#include "tuner/layer/weight_copies.h"
#include "tuner/stopwatch.h"

namespace attune::tuner::layer {
namespace {

using attune::cpu::MatricesOf;

// Some tokens are checked in full, and every other in some outputs.
constexpr int kWholeTokens = 4;
constexpr int kSampledOutputs = 32;

struct ProductData {
  ProductForm form;
  std::vector<Matrix<const float>> weights = {};
  Matrix<float> x = {};
  Matrix<float> out = {};  // A pair's outputs lie side by side.
};

class ProductStage final : public CalledStage<ProductConfig> {
 public:
  ProductStage(const ProductData& data, DType dtype, Backend& backend)
      : CalledStage(ToProductConfig),
        data_(data),
        threads_(backend.HostThreads()),
        copies_(data.weights, dtype, backend),
        gated_(data.form == ProductForm::kGated ? data.out.columns : 0) {}

  void GetReadyToTime() override { copies_.Fill(); }

 private:
  double Call(const ProductConfig& config, bool is_timed,
              StageTimes& /*stages*/) override {
    const std::span<const Weights> weights =
        is_timed ? copies_.Next() : copies_.First();
    constexpr BFloat16 kNaN{0x7FC0};
    std::ranges::fill(gated_, kNaN);
    const Stopwatch stopwatch;
    Require(Launch(weights, config));
    const double seconds = stopwatch.Seconds();
    std::ranges::transform(gated_, data_.out.data, &BFloat16::ToFloat);
    return seconds;
  }

  Status Launch(std::span<const Weights> weights, const ProductConfig& config) {
    const auto& [form, sources, x, out] = data_;
    const int rows = sources.front().rows;
    if (form == ProductForm::kSingle)
      return Multiply(weights[0], config, x, out, threads_, workspace_);
    if (form == ProductForm::kPair) {
      return MultiplyBoth(weights[0], weights[1], config, x,
                          {out.data, 1, rows}, {out.data + rows, 1, rows},
                          threads_, workspace_);
    }
    return MultiplyGated(weights[0], weights[1], config, x,
                         {gated_.data(), 1, rows}, threads_, workspace_);
  }

  const ProductData& data_;
  Executor& threads_;
  WeightCopies copies_;
  std::vector<BFloat16> gated_;
  Buffer workspace_;
};

class ProductFixture final : public Fixture {
 public:
  ProductFixture(const ProductShape& shape, uint64_t seed, Backend& backend)
      : backend_(backend), data_{shape.form} {
    const auto [dtype, rows, columns] = shape.weights;
    std::mt19937_64 random(seed);
    const auto draw = [&](int count, float deviation) {
      const std::span<float> values = arrays_.Add(1.0 * count * columns);
      FillNormal(values, columns, 0, deviation, random(),
                 backend.HostThreads());
      return Matrix<float>{values.data(), count, columns};
    };
    for (int i = 0; i < MatricesOf(shape.form); ++i) {
      data_.weights.push_back(draw(rows, 1 / std::sqrt(columns)));
    }
    data_.x = draw(shape.tokens, 1);
    const int outputs = shape.form == ProductForm::kPair ? 2 * rows : rows;
    data_.out = {arrays_.Add(1.0 * shape.tokens * outputs).data(), shape.tokens,
                 outputs};
    const std::vector<int> whole =
        SampleOf(shape.tokens, kWholeTokens, random());
    for (int token = 0; token < shape.tokens; ++token) {
      const bool is_whole = std::ranges::contains(whole, token);
      Expect(token,
             SampleOf(outputs, is_whole ? outputs : kSampledOutputs, random()));
    }
  }

  std::unique_ptr<Stage> Prepare(DType dtype) override {
    return std::make_unique<ProductStage>(data_, dtype, backend_);
  }

  Verdict Check(Trial& trial, DType dtype) override {
    if (data_.form == ProductForm::kGated) dtype = DType::kBF16;
    return expected_.Check(trial, data_.out, InfoOf(dtype).error_bound);
  }

 private:
  void Expect(int token, const std::vector<int>& outputs) {
    const oracle::Values x(data_.x.Row(token), data_.x.Row(token + 1));
    const int rows = data_.weights.front().rows;
    const auto dot = [&](int output) {
      return oracle::Multiply(
          {data_.weights[output / rows].Row(output % rows), 1, data_.x.columns},
          x)[0];
    };
    oracle::Values values;
    for (const int output : outputs) {
      values.push_back(data_.form == ProductForm::kGated
                           ? oracle::Gelu({dot(output)})[0] * dot(rows + output)
                           : dot(output));
    }
    expected_.Add(token, outputs, values, /*typical=*/1);
  }

  Backend& backend_;
  Arrays arrays_;
  ProductData data_;
  ExpectedRows expected_;
};

}  // namespace

std::unique_ptr<Fixture> MakeProductFixture(const Workload& workload,
                                            uint64_t seed, Backend& backend) {
  return std::make_unique<ProductFixture>(workload.product, seed, backend);
}

double ProductBytes(const ProductShape& shape, const Machine& machine) {
  const auto [dtype, rows, columns] = shape.weights;
  const double weights =
      1.0 * sizeof(float) * rows * columns + Weights::Bytes(shape.weights);
  // The last term of a token is for what the oracle expects of it.
  const double per_token =
      sizeof(float) * (2.0 * rows + columns) + 16 * kSampledOutputs;
  return MatricesOf(shape.form) * weights + shape.tokens * per_token +
         WorkspaceBytes(shape, {}, machine.threads) +
         2.0 * cpu::ColdBytes(machine.last_level_cache_bytes);
}

}  // namespace attune::tuner::layer
