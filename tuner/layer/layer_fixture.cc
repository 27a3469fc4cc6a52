#include <algorithm>
#include <cmath>
#include <random>

#include "attune/layer_oracle.h"
#include "tuner/cpu/backend.h"
#include "tuner/cpu/kv_copies.h"
#include "tuner/layer/called_stage.h"
#include "tuner/layer/expected_rows.h"
#include "tuner/layer/families.h"
#include "tuner/layer/fixtures.h"
#include "tuner/layer/weight_copies.h"
#include "tuner/stopwatch.h"

namespace attune::tuner::layer {
namespace {

constexpr int kCheckedTokens = 12;

struct LayerData {
  Workload workload;
  oracle::Layer layer = {};
  Frequencies rope = {};
  Matrix<float> x = {};
  Matrix<float> out = {};
  // Random for the earlier tokens, and the oracle's for the new ones.
  Tensor<float> k = {};
  Tensor<float> v = {};
};

class LayerStage final : public CalledStage<LayerConfig> {
 public:
  LayerStage(const LayerData& data, DType dtype, Backend& backend)
      : CalledStage(ToLayerConfig),
        data_(data),
        threads_(backend.HostThreads()),
        weights_({data.layer.qkv, data.layer.out},
                 Job{data.workload, dtype}.LayerWeights(), backend),
        whole_(data.workload.ToProblem(dtype), {{}, data.k, data.v},
               /*cold_bytes=*/0),
        cold_(data.workload.ToProblem(dtype), {{}, data.k, data.v},
              cpu::ColdBytes(backend.Describe().last_level_cache_bytes)),
        timed_(cpu::IsTimedCold(whole_.problem()) ? cold_ : whole_) {}

  void GetReadyToTime() override {
    weights_.Fill();
    timed_.Fill(threads_);
  }

 private:
  double Call(const LayerConfig& config, bool is_timed,
              StageTimes& stages) override {
    const std::span<const Weights> weights =
        is_timed ? weights_.Next() : weights_.First();
    cpu::KvCopies& copies = is_timed ? timed_ : whole_;
    copies.Fill(threads_);
    cpu::LayerKv& kv = copies.Next();
    const Layer layer{.qkv = &weights[0],
                      .out = &weights[1],
                      .q_norm = data_.layer.q_norm,
                      .k_norm = data_.layer.k_norm,
                      .rope = data_.layer.rope ? &data_.rope : nullptr,
                      .alibi = data_.layer.alibi,
                      .sinks = data_.layer.sinks};
    LayerTimes times;
    const Stopwatch stopwatch;
    Require(AttendLayer(copies.problem(), layer, config, data_.x, data_.out,
                        *kv.cache(), threads_, workspace_, &times));
    const double seconds = stopwatch.Seconds();
    kv.DropNew();
    stages = {{"qkv", times.qkv},
              {"append", times.append},
              {"attention", times.attention},
              {"out", times.out}};
    return seconds;
  }

  const LayerData& data_;
  Executor& threads_;
  WeightCopies weights_;
  cpu::KvCopies whole_;
  cpu::KvCopies cold_;
  cpu::KvCopies& timed_;
  Buffer workspace_;
};

class LayerFixture final : public Fixture {
 public:
  LayerFixture(const Workload& workload, uint64_t seed, Backend& backend)
      : backend_(backend),
        random_(seed),
        data_{workload},
        problem_(data_.workload.ToProblem(DType::kF32)) {
    for (int b = 0; const Sequence& sequence : problem_.sequences) {
      for (int i = 0; i < sequence.q_len; ++i)
        tokens_.push_back({b, i, sequence.kv_len - sequence.q_len + i});
      ++b;
    }
    DrawWeights();
    DrawInputs();
    RunOracle();
  }

  std::unique_ptr<Stage> Prepare(DType dtype) override {
    return std::make_unique<LayerStage>(data_, dtype, backend_);
  }

  Verdict Check(Trial& trial, DType dtype) override {
    const DType weights = Job{data_.workload, dtype}.LayerWeights();
    return expected_.Check(
        trial, data_.out,
        std::max(InfoOf(dtype).error_bound, InfoOf(weights).error_bound));
  }

 private:
  struct Token {
    int sequence;
    int index;
    int position;
  };

  float* Draw(double rows, int columns, float mean, float deviation) {
    const std::span<float> values = arrays_.Add(rows * columns);
    FillNormal(values, columns, mean, deviation, random_(),
               backend_.HostThreads());
    return values.data();
  }

  // Such that Q, K, V and the scores are about unit normal.
  void DrawWeights() {
    const Workload& workload = data_.workload;
    const auto draw = [&](const Job& part) {
      const auto [dtype, rows, columns] = part.product().weights;
      return Matrix<float>{Draw(rows, columns, 0, 1 / std::sqrt(columns)), rows,
                           columns};
    };
    const auto parts = PartsOf({workload});
    const Matrix<float> qkv = draw(parts.front());
    const float gain = 1 / (problem_.Scale() * std::sqrt(workload.head_dim));
    for (float& weight : std::span(
             qkv.data, qkv.Row(ptrdiff_t{workload.heads} * workload.head_dim)))
      weight *= gain;
    oracle::Layer& layer = data_.layer;
    layer = {.qkv = qkv, .out = draw(parts.back())};
    if (workload.layer.qk_norm) {
      layer.q_norm = Draw(1, workload.head_dim, gain - 1, gain / 8);
      layer.k_norm = Draw(1, workload.head_dim, 0, 1.0F / 8);
    }
    if (workload.layer.rope != RopeSpan::kNone) {
      layer.rope = {
          workload.head_dim / (workload.layer.rope == RopeSpan::kHalf ? 2 : 1),
          workload.layer.rope_base, workload.layer.rope_scaling};
      Require(data_.rope.InitForRope(*layer.rope));
    }
    if (workload.sinks) layer.sinks = Draw(1, workload.heads, 0, 1);
    if (workload.alibi) {
      alibi_ = AlibiSlopes(workload.heads);
      layer.alibi = alibi_.data();
    }
  }

  void DrawInputs() {
    const int tokens = static_cast<int>(tokens_.size());
    const int model_dim = data_.workload.layer.model_dim;
    data_.x = {Draw(tokens, model_dim, 0, 1), tokens, model_dim};
    data_.out = {arrays_.Add(1.0 * tokens * model_dim).data(), tokens,
                 model_dim};
    const int keys = Longest(problem_, &Sequence::kv_len);
    const double rows =
        1.0 * problem_.sequences.size() * problem_.kv_heads * keys;
    const auto draw = [&](int dim) {
      return HeadMajor(Draw(rows, dim, 0, 1), problem_.kv_heads, keys, dim);
    };
    data_.k = draw(problem_.head_dim);
    data_.v = draw(problem_.v_dim);
  }

  void RunOracle() {
    const auto for_each = [&](size_t count, const auto& visit) {
      Executor& threads = backend_.HostThreads();
      threads.ForEach(threads.Workers(), [&](size_t worker) {
        for (size_t i = worker; i < count; i += threads.Workers()) visit(i);
      });
    };
    for_each(tokens_.size(), [&](size_t i) {
      oracle::AppendToken(problem_, data_.layer, data_.x.Row(i),
                          tokens_[i].sequence, tokens_[i].position, data_.k,
                          data_.v);
    });
    const std::vector<int> checked =
        SampleOf(data_.x.rows, kCheckedTokens, random_());
    std::vector<oracle::Values> heads(checked.size());
    for_each(checked.size(), [&](size_t i) {
      const Token& token = tokens_[checked[i]];
      heads[i] =
          oracle::AttendHeads(problem_, data_.layer, data_.x.Row(checked[i]),
                              token.sequence, token.index, data_.k, data_.v);
    });
    const int columns = data_.out.columns;
    for (size_t i = 0; i < checked.size(); ++i) {
      expected_.Add(
          checked[i], SampleOf(columns, columns, 0),
          oracle::Multiply(data_.layer.out, heads[i]),
          std::sqrt(oracle::Dot(heads[i], heads[i]) / heads[i].size()));
    }
  }

  Backend& backend_;
  std::mt19937_64 random_;
  Arrays arrays_;
  std::vector<float> alibi_;
  LayerData data_;
  Problem problem_;
  std::vector<Token> tokens_;
  ExpectedRows expected_;
};

}  // namespace

std::unique_ptr<Fixture> MakeLayerFixture(const Workload& workload,
                                          uint64_t seed, Backend& backend) {
  return std::make_unique<LayerFixture>(workload, seed, backend);
}

}  // namespace attune::tuner::layer
