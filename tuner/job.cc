#include "tuner/job.h"

#include "tuner/workload_spec.h"

namespace attune::tuner {

ProductShape Job::product() const {
  ProductShape shape = workload.product;
  shape.weights.dtype = dtype;
  return shape;
}

DType Job::LayerWeights() const {
  return workload.layer.weights.value_or(dtype == DType::kF32 ? dtype
                                                              : DType::kBF16);
}

bool IsSame(const Job& a, const Job& b) {
  return a.dtype == b.dtype && IdentityOf(a.workload) == IdentityOf(b.workload);
}

std::array<Job, 3> PartsOf(const Job& layer) {
  const Workload& whole = layer.workload;
  int tokens = 0;
  for (const Sequence& sequence : whole.sequences) tokens += sequence.q_len;
  const auto projection = [&](int rows, int columns) {
    Job job{.workload = {}, .dtype = layer.LayerWeights()};
    job.workload.op = tokens == 1 ? Op::kMatVec : Op::kMatMul;
    job.workload.product = {{.rows = rows, .columns = columns}, tokens};
    return job;
  };
  std::array parts = {
      projection((whole.heads + whole.kv_heads) * whole.head_dim +
                     whole.kv_heads * whole.v_dim,
                 whole.layer.model_dim),
      layer, projection(whole.layer.model_dim, whole.heads * whole.v_dim)};
  parts[1].workload.op = Op::kAttention;
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i].workload.name = fmt::format("{}/{}", whole.name, kLayerParts[i]);
  }
  return parts;
}

Work WorkOf(const Job& job) {
  const auto of_part = [](const Job& part) -> Work {
    if (!part.workload.IsProduct()) return WorkOf(part.problem());
    const auto [weights, tokens, form] = part.workload.product;
    const double values = (form == ProductForm::kSingle ? 1.0 : 2.0) *
                          weights.rows * weights.columns;
    return {.flops = 2 * values * tokens,
            .bytes = values * BytesPerValue(part.dtype)};
  };
  if (job.workload.op != Op::kLayer) return of_part(job);
  Work total{.weight_dtype = job.LayerWeights()};
  for (const Job& part : PartsOf(job)) {
    const Work work = of_part(part);
    total.flops += work.flops;
    total.bytes += work.bytes;
    if (part.dtype != job.dtype) total.weight_flops += work.flops;
  }
  return total;
}

}  // namespace attune::tuner
