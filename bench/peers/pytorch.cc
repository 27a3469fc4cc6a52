// PyTorch's scaled_dot_product_attention, through ATen.

#include <optional>

#include "ATen/Parallel.h"
#include "ATen/ops/from_blob.h"
#include "ATen/ops/scaled_dot_product_attention.h"
#include "bench/peers/block_pool.h"
#include "bench/peers/peer.h"
#include "c10/core/CPUAllocator.h"
#include "c10/core/InferenceMode.h"
#include "torch/headeronly/version.h"

namespace attune::bench::peers {
namespace {

class PooledAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    void* block = TakeBlock(bytes);
    return {block, block, ReturnBlock, c10::Device(c10::kCPU)};
  }
  c10::DeleterFnPtr raw_deleter() const override { return ReturnBlock; }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
};

at::ScalarType TypeOf(DType dtype) {
  if (dtype == DType::kBF16) return at::kBFloat16;
  return dtype == DType::kF16 ? at::kHalf : at::kFloat;
}

class PyTorchCall final : public Call {
 public:
  explicit PyTorchCall(const CallSpec& spec)
      : spec_(spec), q_(View(spec.q_data, spec.q)) {
    if (spec.mask_data) mask_ = View(spec.mask_data, spec.MaskLayout());
  }

  void Bind(std::byte* k, std::byte* v) override {
    k_ = View(k, spec_.k);
    v_ = View(v, spec_.v);
    out_.reset();
  }

  void Run() override {
    const c10::InferenceMode without_autograd;
    out_ = at::scaled_dot_product_attention(
        q_, k_, v_, mask_, /*dropout_p=*/0, spec_.causal, spec_.scale,
        /*enable_gqa=*/spec_.q.sizes[1] != spec_.k.sizes[1]);
  }

  const std::byte* Output() override {
    out_ = out_.contiguous();
    return static_cast<const std::byte*>(out_.const_data_ptr());
  }

 private:
  at::Tensor View(std::byte* data, const Layout& layout) const {
    const c10::InferenceMode without_autograd;
    return at::from_blob(data, layout.sizes, layout.strides,
                         at::TensorOptions(TypeOf(spec_.dtype)));
  }

  CallSpec spec_;
  at::Tensor q_;
  at::Tensor k_;
  at::Tensor v_;
  std::optional<at::Tensor> mask_;
  at::Tensor out_;
};

}  // namespace

Peer PyTorch(int threads) {
  static PooledAllocator allocator;
  c10::SetCPUAllocator(&allocator, /*priority=*/1);
  at::set_num_threads(threads);
  return {.name = "PyTorch",
          .version = TORCH_VERSION,
          .fuses_unmasked_softcap = false,
          // Its flash kernel needs the elements of a key side by side.
          .takes_transposed_keys = false,
          .make_call = [](const CallSpec& spec) -> std::unique_ptr<Call> {
            return std::make_unique<PyTorchCall>(spec);
          }};
}

}  // namespace attune::bench::peers
