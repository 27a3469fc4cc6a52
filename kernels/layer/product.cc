#include "attune/product.h"

#include <algorithm>
#include <bit>

#include "kernels/cpu/task_queue.h"
#include "kernels/layer/product_call.h"
#include "kernels/layer/target_ops.h"
#include "kernels/layer/validate_product.h"
#include "kernels/parts.h"

namespace attune {
namespace cpu {
namespace {

constexpr int kMaxBlock = 1 << 14;
// With more tokens than this, arithmetic sets the pace and not memory.
constexpr int kFewTokens = 12;
// Below this, waking the workers costs more than they save.
constexpr double kMinProductsPerWorker = 1 << 15;

// Tasks and workspace for a resolved config. Tasks of the same tokens are
// adjacent, so a worker seldom has to pack others.
class ProductPlan {
 public:
  ProductPlan(const ProductShape& shape, const ProductConfig& config,
              int workers)
      : shape_(shape),
        config_(config),
        row_blocks_(DivCeil(shape.weights.rows, config.block_n)),
        tasks_(row_blocks_ * DivCeil(shape.tokens, config.block_m)),
        widens_(KernelsFor(config.target).For(shape.weights.dtype).widens &&
                config.block_m >= kMinRowsToWidenBlocks) {
    const int matrices = MatricesOf(shape.form);
    const double products = 1.0 * matrices * shape.tokens * shape.weights.rows *
                            shape.weights.columns;
    workers_ = static_cast<int>(std::clamp<double>(
        std::min<double>(products / kMinProductsPerWorker, tasks_), 1,
        std::max(workers, 1)));
    shared_.Add<TaskQueue::Run>(workers_);
    const size_t block_m = config.block_m;
    const size_t block_n = config.block_n;
    const size_t panels = block_n / kPanelWidth;
    own_.Add<Word>(block_m * RoundUp(shape.weights.columns, kPanelWidth));
    sums_ = own_.Add<float>(matrices * block_m * block_n);
    widened_ = own_.Add<float>(widens_ ? block_n * config.block_d : 0);
    depth_offsets_ = own_.Add<ptrdiff_t>(config.block_d / kPanelWidth);
    column_offsets_ = own_.Add<ptrdiff_t>(panels);
    route_ = own_.Add<const char*>((panels + 1) * kMaxPrefetchStreams);
  }

  size_t tasks() const { return tasks_; }
  int workers() const { return workers_; }
  bool widens() const { return widens_; }
  size_t bytes() const { return shared_.bytes() + workers_ * own_.bytes(); }

  ProductTask operator[](size_t index) const {
    const int token = static_cast<int>(index / row_blocks_) * config_.block_m;
    const int row = static_cast<int>(index % row_blocks_) * config_.block_n;
    return {token, std::min(config_.block_m, shape_.tokens - token), row,
            std::min(config_.block_n, shape_.weights.rows - row)};
  }

  ProductScratch WorkerScratch(std::byte* base, int worker) const {
    base += shared_.bytes() + worker * own_.bytes();
    return {At<Word>(base, 0),
            At<float>(base, sums_),
            widens_ ? At<float>(base, widened_) : nullptr,
            At<ptrdiff_t>(base, depth_offsets_),
            At<ptrdiff_t>(base, column_offsets_),
            At<const char*>(base, route_)};
  }

 private:
  ProductShape shape_;
  ProductConfig config_;
  size_t row_blocks_;
  size_t tasks_;
  bool widens_;
  int workers_;
  Parts shared_;
  Parts own_;
  size_t sums_, widened_, depth_offsets_, column_offsets_, route_;
};

Status Run(ProductCall call, Executor& executor, Buffer& workspace) {
  if (const Status status = Validate(call, executor); !status.ok())
    return status;
  const ProductShape shape = call.shape();
  if (shape.tokens == 0) return {};
  call.config = Resolve(shape, call.config, executor.Workers());
  const ProductPlan plan(shape, call.config, executor.Workers());
  if (const Status status = workspace.Reserve(plan.bytes()); !status.ok()) {
    return status;
  }
  const DType dtype = shape.weights.dtype;
  call.multiply = KernelsFor(call.config.target)
                      .For(plan.widens() ? DType::kF32 : dtype)
                      .multiply;
  const TargetOps& ops = OpsFor(call.config.target);
  const ProductKernel kernel =
      dtype == DType::kF32 ? ops.product_f32 : ops.product_bf16;
  const TaskQueue queue(
      plan.tasks(), plan.workers(), At<TaskQueue::Run>(workspace.data(), 0),
      [&](int worker) { return plan.tasks() * worker / plan.workers(); });
  executor.ForEach(plan.workers(), [&](int worker) {
    const ProductScratch scratch = plan.WorkerScratch(workspace.data(), worker);
    int packed_token = -1;
    queue.Drain(worker, [&](size_t index, bool has_next) {
      const ProductTask task = plan[index];
      kernel(call, task, task.first_token == packed_token,
             has_next ? plan[index + 1] : ProductTask(), scratch);
      packed_token = task.first_token;
    });
  });
  return {};
}

}  // namespace
}  // namespace cpu

ProductConfig Resolve(const ProductShape& shape, ProductConfig config,
                      int workers) {
  using cpu::kPanelWidth;
  const auto size = [](int given, int untuned, int max) {
    return std::clamp(std::min(given > 0 ? given : untuned, max), 1,
                      cpu::kMaxBlock);
  };
  const cpu::TargetKernels& kernels = cpu::KernelsFor(config.target);
  const auto [dtype, rows, columns] = shape.weights;
  // A small last block would have no time to fetch the one after it.
  const auto even = [](int whole, int most) {
    return DivCeil(whole, DivCeil(whole, most));
  };
  const int tokens = std::max(shape.tokens, 1);
  const int block_m = size(config.block_m, even(tokens, 256), tokens);
  const bool is_few = block_m <= cpu::kFewTokens;
  const int block_n =
      std::min(is_few ? 64 : 128, DivCeil(rows, std::max(workers, 1)));
  const int block_d = even(columns, is_few ? 256 : 512);
  return {
      .target = kernels.name,
      .vtile = size(config.vtile, 6,
                    std::min(kernels.For(dtype).max_vtile, block_m)),
      .block_m = block_m,
      .block_n = RoundUp(size(config.block_n, block_n, rows), kPanelWidth),
      .block_d = RoundUp(size(config.block_d, block_d, columns), kPanelWidth),
      .prefetch_streams = static_cast<int>(std::bit_floor<unsigned>(
          size(config.prefetch_streams, kernels.default_prefetch_streams,
               cpu::kMaxPrefetchStreams))),
      .streaming_stores =
          config.streaming_stores && shape.form != ProductForm::kGated};
}

size_t WorkspaceBytes(const ProductShape& shape, const ProductConfig& config,
                      int workers) {
  return cpu::ProductPlan(shape, Resolve(shape, config, workers), workers)
      .bytes();
}

Status Multiply(const Weights& weights, const ProductConfig& config,
                Activations x, Matrix<float> out, Executor& executor,
                Buffer& workspace) {
  return cpu::Run(
      {ProductForm::kSingle, {&weights, &weights}, config, x, {out, out}},
      executor, workspace);
}

Status MultiplyBoth(const Weights& a, const Weights& b,
                    const ProductConfig& config, Activations x,
                    Matrix<float> out_a, Matrix<float> out_b,
                    Executor& executor, Buffer& workspace) {
  return cpu::Run({ProductForm::kPair, {&a, &b}, config, x, {out_a, out_b}},
                  executor, workspace);
}

Status MultiplyGated(const Weights& gate, const Weights& up,
                     const ProductConfig& config, Activations x,
                     Matrix<BFloat16> out, Executor& executor,
                     Buffer& workspace) {
  return cpu::Run({ProductForm::kGated, {&gate, &up}, config, x, {}, out},
                  executor, workspace);
}

}  // namespace attune
