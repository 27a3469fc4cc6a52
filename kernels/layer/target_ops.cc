#include "kernels/layer/target_ops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/layer/target_ops.cc"
#include "hwy/foreach_target.h"  // Must come before highway.h.

#include "hwy/highway.h"
#include "kernels/cpu/per_target.h"
#include "kernels/layer/elementwise-inl.h"
#include "kernels/layer/product-inl.h"
#include "kernels/layer/rotation-inl.h"
#include "kernels/layer/search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {
namespace {

template <class In>
NormsFrom<In> Norms() {
  NormKernel<In, BFloat16, BFloat16> to_halves = &NormRow;
  if constexpr (std::is_same_v<In, BFloat16>) to_halves = &NormHalves;
  return {&NormRow<In, float, float>, &NormRow<In, float, BFloat16>,
          &NormRow<In, BFloat16, float>, to_halves};
}

TargetOps Ops() {
  return {.product_f32 = &RunProduct<F32Dot>,
          .product_bf16 = &RunProduct<BF16Dot>,
          .norms = {Norms<float>(), Norms<BFloat16>()},
          .rope = &RotateRows,
          .embed = &EmbedRows,
          .softmax = &SoftmaxRow,
          .soft_cap = &SoftCapRow,
          .gelu = &GeluRow,
          .dot = &DotRows,
          .scale = &ScaleRow,
          .add_scaled = &AddScaledRow,
          .arg_max = &ArgMaxOfRow,
          .find_above = &FindAbove</*kOrEqual=*/false>};
}

}  // namespace
}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace attune::cpu {

HWY_EXPORT(Ops);

const TargetOps& OpsFor(std::string_view target) {
  static const PerTarget<TargetOps> kOps(ATTUNE_CALL_FOR_TARGET(Ops));
  return kOps.For(target);
}

}  // namespace attune::cpu

#endif  // HWY_ONCE
