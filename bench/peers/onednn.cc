// oneDNN's fused attention, through its graph API.

#include <algorithm>
#include <deque>
#include <vector>

#include "bench/peers/block_pool.h"
#include "bench/peers/elements.h"
#include "bench/peers/peer.h"
#include "oneapi/dnnl/dnnl_graph.hpp"
#include "tuner/errors.h"

namespace attune::bench::peers {
namespace {

using dnnl::graph::logical_tensor;
using dnnl::graph::op;
using Type = logical_tensor::data_type;

const dnnl::engine& Engine() {
  static const dnnl::graph::allocator allocator(
      [](size_t bytes, size_t /*alignment*/) { return TakeBlock(bytes); },
      ReturnBlock);
  static const dnnl::engine engine = dnnl::graph::make_engine_with_allocator(
      dnnl::engine::kind::cpu, 0, allocator);
  return engine;
}

Type TypeOf(DType dtype) {
  if (dtype == DType::kBF16) return Type::bf16;
  return dtype == DType::kF16 ? Type::f16 : Type::f32;
}

// The graph of oneDNN's SDPA pattern, or with grouped heads its GQA pattern.
class AttentionGraph {
 public:
  struct Input {
    logical_tensor tensor;
    void* data;
  };

  explicit AttentionGraph(const CallSpec& spec)
      : kv_heads_(spec.k.sizes[1]),
        grouped_(spec.q.sizes[1] != kv_heads_),
        scores_(Layout::Dense({spec.q.sizes[0], spec.q.sizes[1],
                               spec.q.sizes[2], spec.k.sizes[2]})) {
    // Where it declines to fuse, oneDNN holds all the scores at once.
    if (sizeof(float) * static_cast<double>(scores_.elements()) >
        kMaxTemporaryBytes) {
      throw tuner::KernelError("the scores are too many");
    }
    const Type type = TypeOf(spec.dtype);
    const logical_tensor k = AddInput(Describe(type, spec.k), nullptr);
    const logical_tensor v = AddInput(Describe(type, spec.v), nullptr);
    logical_tensor scores = Describe(Type::f32, scores_);
    graph_.add_op(op(next_id_++, op::kind::MatMul,
                     {AddInput(Describe(type, spec.q), spec.q_data), k},
                     {scores})
                      .set_attr(op::attr::transpose_b, true));
    if (spec.softcap > 0) {
      scores = Apply(op::kind::Multiply,
                     {scores, Scalar(spec.scale / spec.softcap)});
      scores = Apply(op::kind::Tanh, {scores});
      scores = Apply(op::kind::Multiply, {scores, Scalar(spec.softcap)});
    } else {
      scores = Apply(op::kind::Multiply, {scores, Scalar(spec.scale)});
    }
    if (spec.mask_data) {
      const logical_tensor mask =
          AddInput(Describe(type, spec.MaskLayout()), spec.mask_data);
      scores = Apply(op::kind::Add, {scores, mask});
    }
    if (spec.causal) {
      const logical_tensor visible =
          Apply(op::kind::GreaterEqual,
                {AlongAxis(op::kind::GenIndex, scores, -2, Type::s32),
                 AlongAxis(op::kind::GenIndex, scores, -1, Type::s32)},
                Type::boolean);
      scores = Apply(op::kind::Select, {visible, scores, Scalar(kHiddenScore)});
    }
    const logical_tensor weights =
        AlongAxis(op::kind::SoftMax, scores, -1, type);
    out_ = Describe(type, spec.OutputLayout());
    graph_.add_op(op(next_id_++, op::kind::MatMul, {weights, v}, {out_}));
    graph_.finalize();
  }

  dnnl::graph::compiled_partition Compile() {
    const auto partitions = graph_.get_partitions();
    if (partitions.size() != 1 || !partitions[0].is_supported()) {
      throw tuner::KernelError(
          "oneDNN has no attention for this form on this CPU");
    }
    std::vector<logical_tensor> tensors;
    tensors.reserve(inputs_.size());
    for (const Input& input : inputs_) tensors.push_back(input.tensor);
    return partitions[0].compile(tensors, {out_}, Engine());
  }

  // K and V come first, and have no data yet.
  const std::vector<Input>& inputs() const { return inputs_; }
  const logical_tensor& out() const { return out_; }

 private:
  logical_tensor Describe(Type type, const Layout& layout) {
    logical_tensor::dims sizes(layout.sizes.begin(), layout.sizes.end());
    logical_tensor::dims strides(layout.strides.begin(), layout.strides.end());
    if (grouped_) {
      // The heads become [kv_heads, group]. A mask has one for all.
      const int64_t group = std::max<int64_t>(sizes[1] / kv_heads_, 1);
      sizes[1] /= group;
      sizes.insert(sizes.begin() + 2, group);
      strides.insert(strides.begin() + 1, group * strides[1]);
    }
    return {next_id_++, type, sizes, strides};
  }

  logical_tensor AddInput(const logical_tensor& tensor, void* data) {
    inputs_.push_back({tensor, data});
    return tensor;
  }

  logical_tensor Scalar(float value) {
    return AddInput({next_id_++, Type::f32, logical_tensor::dims{1},
                     logical_tensor::layout_type::strided},
                    &scalars_.emplace_back(value));
  }

  // The results of these two have the shape of the scores.
  logical_tensor Apply(op::kind kind,
                       const std::vector<logical_tensor>& operands,
                       Type type = Type::f32) {
    const logical_tensor result = Describe(type, scores_);
    graph_.add_op(op(next_id_++, kind, operands, {result}));
    return result;
  }

  logical_tensor AlongAxis(op::kind kind, const logical_tensor& operand,
                           int64_t axis, Type type) {
    const logical_tensor result = Describe(type, scores_);
    graph_.add_op(op(next_id_++, kind, {operand}, {result})
                      .set_attr(op::attr::axis, axis));
    return result;
  }

  int64_t kv_heads_;
  bool grouped_;
  Layout scores_;
  dnnl::graph::graph graph_{dnnl::engine::kind::cpu};
  size_t next_id_ = 0;
  std::vector<Input> inputs_;
  std::deque<float> scalars_;  // A deque keeps their addresses.
  logical_tensor out_;
};

class OneDnnCall final : public Call {
 public:
  explicit OneDnnCall(const CallSpec& spec)
      : graph_(spec),
        compiled_(graph_.Compile()),
        out_(Allocate(spec.OutputLayout().elements() *
                      ElementBytes(spec.dtype))),
        outputs_{{graph_.out(), Engine(), out_.data()}} {
    for (const auto& [tensor, data] : graph_.inputs())
      inputs_.emplace_back(tensor, Engine(), data);
  }

  void Bind(std::byte* k, std::byte* v) override {
    inputs_[0].set_data_handle(k);
    inputs_[1].set_data_handle(v);
  }

  void Run() override {
    compiled_.execute(stream_, inputs_, outputs_);
    stream_.wait();
  }

  const std::byte* Output() override { return out_.data(); }

 private:
  AttentionGraph graph_;
  dnnl::graph::compiled_partition compiled_;
  Buffer out_;
  std::vector<dnnl::graph::tensor> inputs_;
  std::vector<dnnl::graph::tensor> outputs_;
  dnnl::stream stream_{Engine()};
};

}  // namespace

Peer OneDnn() {
  const dnnl_version_t& version = *dnnl_version();
  return {.name = "oneDNN",
          .version = fmt::format("{}.{}.{}", version.major, version.minor,
                                 version.patch),
          // After a cap it takes a mask only as a Select, which it runs apart
          // in scalar reference code.
          .fuses_unmasked_softcap = true,
          .takes_transposed_keys = true,
          .make_call = [](const CallSpec& spec) -> std::unique_ptr<Call> {
            return std::make_unique<OneDnnCall>(spec);
          }};
}

}  // namespace attune::bench::peers
