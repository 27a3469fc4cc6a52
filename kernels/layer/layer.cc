#include "attune/layer.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <vector>

#include "kernels/cpu/validate_call.h"
#include "kernels/layer/pieces.h"
#include "kernels/layer/target_ops.h"
#include "kernels/layer/validate_product.h"
#include "kernels/parts.h"

namespace attune {
namespace cpu {
namespace {

// Where things lie in a token's projections, and in the workspace.
struct LayerLayout {
  explicit LayerLayout(const Problem& problem)
      : first_key(problem.heads * problem.head_dim),
        first_value(first_key + problem.kv_heads * problem.head_dim),
        qkv_columns(first_value + problem.kv_heads * problem.ValueDim()),
        heads_columns(problem.heads * problem.ValueDim()) {
    for (const Sequence& sequence : problem.sequences) tokens += sequence.q_len;
    sequences = parts.Add<Sequence>(problem.sequences.size());
    first_tokens = parts.Add<int>(problem.sequences.size());
    qkv = parts.Add<float>(tokens * StrideFor(qkv_columns));
    heads = parts.Add<float>(tokens * StrideFor(heads_columns));
  }

  // An odd number of cache lines keeps tokens out of each other's cache sets.
  static ptrdiff_t StrideFor(int columns) {
    return ptrdiff_t{DivCeil(columns, kPanelWidth) | 1} * kPanelWidth;
  }

  Matrix<float> MatrixAt(std::byte* base, size_t offset, int columns) const {
    return {At<float>(base, offset), static_cast<int>(tokens), columns,
            StrideFor(columns)};
  }

  int first_key;
  int first_value;
  int qkv_columns;
  int heads_columns;
  int64_t tokens = 0;
  Parts parts;  // The stages' own workspace follows these.
  size_t sequences, first_tokens, qkv, heads;
};

// The most that any stage needs.
size_t StageBytes(const Layer& layer, const LayerConfig& config, int tokens,
                  Pieces pieces, int workers) {
  size_t bytes =
      std::max(WorkspaceBytes(ProductShape{layer.qkv->shape(), tokens},
                              config.qkv, workers),
               WorkspaceBytes(ProductShape{layer.out->shape(), tokens},
                              config.out, workers));
  while (pieces.Next()) {
    bytes = std::max(
        bytes, WorkspaceBytes(pieces.problem(), config.attention, workers));
  }
  return bytes;
}

Status ValidateSequence(const Problem& problem, int b, const KvCache& cache) {
  const Sequence& sequence = problem.sequences[b];
  if (sequence.q_len == 0) return {};
  const int held = sequence.kv_len - sequence.q_len;
  if (held != cache.Length(b) || sequence.q_start.value_or(held) != held) {
    return Status::Error(
        "kv_len - q_len, and any q_start, must be the sequence's length in the "
        "cache");
  }
  if (problem.cache == CacheKind::kRing &&
      std::min(problem.window, sequence.kv_len) > cache.shape().window) {
    return Status::Error("the problem's window is wider than the ring's");
  }
  return CanBeCut(problem, sequence) ? Status()
                                     : cache.CheckRoom(b, sequence.q_len);
}

class LayerCall {
 public:
  LayerCall(const Problem& problem, const Layer& layer,
            const LayerConfig& config, KvCache& cache, Executor& executor)
      : problem_(problem),
        layer_(layer),
        config_(config),
        cache_(cache),
        executor_(executor),
        layout_(problem),
        ops_(OpsFor(config.attention.target)) {}

  // Finds all that could go wrong, before the cache changes.
  Status Prepare(Activations x, Matrix<float> out, Buffer& workspace) {
    Status status = ValidateShapes(x);
    for (int b = 0; status.ok() && b < std::ssize(problem_.sequences); ++b) {
      status = ValidateSequence(problem_, b, cache_);
    }
    if (status.ok()) status = workspace.Reserve(layout_.parts.bytes());
    if (!status.ok()) return status;
    base_ = workspace.data();
    status = Validate({ProductForm::kSingle,
                       {layer_.out, layer_.out},
                       config_.out,
                       Heads(),
                       {out, out}},
                      executor_);
    if (!status.ok()) return status;
    const size_t bytes = StageBytes(layer_, config_, x.tokens(), MakePieces(),
                                    executor_.Workers());
    status = workspace.Reserve(layout_.parts.bytes() + bytes);
    base_ = workspace.data();
    if (status.ok()) scratch_ = Buffer({base_ + layout_.parts.bytes(), bytes});
    return status;
  }

  Status Run(Activations x, Matrix<float> out, LayerTimes* times) {
    using Clock = std::chrono::steady_clock;
    Clock::time_point start = times ? Clock::now() : Clock::time_point();
    if (times) *times = {};
    const auto finish = [&](double LayerTimes::* stage) {
      if (!times) return;
      const Clock::time_point now = Clock::now();
      times->*stage +=
          std::chrono::duration<double>(now - std::exchange(start, now))
              .count();
    };
    Status status =
        Multiply(*layer_.qkv, config_.qkv, x, Qkv(), executor_, scratch_);
    finish(&LayerTimes::qkv);
    for (Pieces pieces = MakePieces(); status.ok() && pieces.Next();) {
      AppendAll(pieces);
      finish(&LayerTimes::append);
      status = Attend(pieces.problem(), config_.attention,
                      {.q = HeadsOf(Qkv(), 0, problem_.head_dim),
                       .out = HeadsOf(Heads(), 0, problem_.ValueDim()),
                       .alibi = layer_.alibi,
                       .sinks = layer_.sinks,
                       .first_tokens = pieces.first_tokens()},
                      cache_, executor_, scratch_);
      finish(&LayerTimes::attention);
    }
    if (!status.ok()) return status;
    status =
        Multiply(*layer_.out, config_.out, Heads(), out, executor_, scratch_);
    finish(&LayerTimes::out);
    return status;
  }

 private:
  Status ValidateShapes(Activations x) const {
    if (!layer_.qkv || !layer_.out) {
      return Status::Error("the layer's qkv and out must not be null");
    }
    if (layer_.qkv->shape().rows != layout_.qkv_columns ||
        layer_.out->shape().columns != layout_.heads_columns) {
      return Status::Error(
          "the layer's weights do not fit the problem's heads");
    }
    if (layer_.rope && 2 * layer_.rope->pairs() > problem_.head_dim) {
      return Status::Error("RoPE's dim is greater than head_dim");
    }
    if (x.tokens() != layout_.tokens || layout_.tokens > kMaxMatrixSide) {
      return Status::Error(
          "x needs a row for each new token, and at most 16777216");
    }
    return {};
  }

  Pieces MakePieces() const {
    return {problem_, cache_.shape(), At<Sequence>(base_, layout_.sequences),
            At<int>(base_, layout_.first_tokens)};
  }
  Matrix<float> Qkv() const {
    return layout_.MatrixAt(base_, layout_.qkv, layout_.qkv_columns);
  }
  Matrix<float> Heads() const {
    return layout_.MatrixAt(base_, layout_.heads, layout_.heads_columns);
  }
  static Tensor<float> HeadsOf(Matrix<float> tokens, int first_column,
                               int dim) {
    return {tokens.data + first_column, 0, dim, tokens.stride};
  }

  // Many short sequences are shared out whole, and a long one by its tiles.
  void AppendAll(const Pieces& pieces) const {
    const std::span<const Sequence> sequences = pieces.problem().sequences;
    const int batch = static_cast<int>(sequences.size());
    const auto is_short = [&](int b) { return sequences[b].q_len < kTileKeys; };
    const int workers = std::clamp(batch / 4, 1, executor_.Workers());
    executor_.ForEach(workers, [&](int worker) {
      SerialExecutor serial;
      for (int b = worker; b < batch; b += workers) {
        if (is_short(b)) Append(pieces, b, serial);
      }
    });
    for (int b = 0; b < batch; ++b) {
      if (!is_short(b)) Append(pieces, b, executor_);
    }
  }

  void Append(const Pieces& pieces, int b, Executor& executor) const {
    const Sequence& sequence = pieces.problem().sequences[b];
    if (sequence.q_len == 0) return;
    Matrix<float> qkv = Qkv();
    qkv.data = qkv.Row(pieces.first_tokens()[b]);
    const auto prepare = [&](int kv_head, int first, int count) {
      for (int token = first; token < first + count; ++token) {
        NormAndRotate(qkv.Row(token), kv_head,
                      sequence.kv_len - sequence.q_len + token);
      }
    };
    // Prepare has made sure of the room.
    std::ignore = cache_.Append(
        b, sequence.q_len, HeadsOf(qkv, layout_.first_key, problem_.head_dim),
        HeadsOf(qkv, layout_.first_value, problem_.ValueDim()), executor,
        config_.attention.target, prepare);
  }

  // One token's key of this head, and the queries that read it.
  void NormAndRotate(float* token, int kv_head, int position) const {
    const int dim = problem_.head_dim;
    const int group = problem_.GroupSize();
    const std::array<Matrix<float>, 2> heads = {
        {{token + ptrdiff_t{kv_head} * group * dim, group, dim},
         {token + layout_.first_key + ptrdiff_t{kv_head} * dim, 1, dim}}};
    const auto norm = [&](Matrix<float> rows, const float* weights) {
      for (int i = 0; weights && i < rows.rows; ++i) {
        ops_.Norm<float, float, float>()(rows.Row(i), weights, rows.Row(i),
                                         dim);
      }
    };
    norm(heads[0], layer_.q_norm);
    norm(heads[1], layer_.k_norm);
    if (layer_.rope) ops_.rope(*layer_.rope, position, heads);
  }

  const Problem& problem_;
  const Layer& layer_;
  const LayerConfig& config_;
  KvCache& cache_;
  Executor& executor_;
  LayerLayout layout_;
  const TargetOps& ops_;
  std::byte* base_ = nullptr;
  Buffer scratch_;
};

}  // namespace
}  // namespace cpu

Status AttendLayer(const Problem& problem, const Layer& layer,
                   const LayerConfig& config, Activations x, Matrix<float> out,
                   KvCache& cache, Executor& executor, Buffer& workspace,
                   LayerTimes* times) {
  Status status = cpu::ValidateSetup(problem, config.attention, cache);
  if (!status.ok()) return status;
  cpu::LayerCall call(problem, layer, config, cache, executor);
  status = call.Prepare(x, out, workspace);
  return status.ok() ? call.Run(x, out, times) : status;
}

size_t WorkspaceBytes(const Problem& problem, const Layer& layer,
                      const LayerConfig& config, const CacheShape& cache,
                      int workers) {
  const cpu::LayerLayout layout(problem);
  std::vector<Sequence> sequences(problem.sequences.size());
  std::vector<int> first_tokens(sequences.size());
  return layout.parts.bytes() +
         cpu::StageBytes(
             layer, config, static_cast<int>(layout.tokens),
             {problem, cache, sequences.data(), first_tokens.data()}, workers);
}

}  // namespace attune
