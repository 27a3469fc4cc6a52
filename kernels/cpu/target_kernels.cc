#include "kernels/cpu/target_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/target_kernels.cc"
#include "hwy/foreach_target.h"  // Must come before highway.h.

#include "hwy/highway.h"
#include "kernels/cpu/flash-inl.h"
#include "kernels/cpu/pack-inl.h"
#include "kernels/cpu/per_target.h"
#include "kernels/cpu/three_pass-inl.h"

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {
namespace {

template <DType kDType, class Format>
DTypeKernels KernelsOf(TaskKernel flash) {
  using Dot = Format::KeyDot;
  const bool widens = !Format::kQuantized && Dot::kParts == 2;
  return {
      .pack_tile = &PackTile<kDType, float>,
      .flash = flash,
      .three_pass = &ThreePass<Format>,
      .multiply = [](int rows, const Product& product, Prefetcher& prefetcher)
                      HWY_ATTR { Multiply<Dot>(rows, product, prefetcher); },
      .widens = widens,
      .max_vtile = kMaxRows<Dot>};
}

TargetKernels Kernels() {
  return {
      .name = hwy::TargetName(HWY_TARGET),
      // One stream is fastest on Zen 5, and a quarter slower on Zen 3.
      .default_prefetch_streams = HWY_TARGET == HWY_AVX3_ZEN4 ? 1 : 4,
      .by_dtype = {KernelsOf<DType::kF32, F32Format>(&FlashF32),
                   KernelsOf<DType::kBF16, BF16Format>(
                       &FlashHalf<BF16Format, DType::kBF16, hwy::bfloat16_t>),
                   KernelsOf<DType::kF16, F16Format>(
                       &FlashHalf<F16Format, DType::kF16, hwy::float16_t>),
                   KernelsOf<DType::kInt8, Int8Format>(&FlashInt8)}};
}

}  // namespace
}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace attune::cpu {

HWY_EXPORT(Kernels);

namespace {

const PerTarget<TargetKernels>& Runnable() {
  static const PerTarget<TargetKernels> kTargets(
      ATTUNE_CALL_FOR_TARGET(Kernels));
  return kTargets;
}

}  // namespace

const TargetKernels& KernelsFor(std::string_view target) {
  return Runnable().For(target);
}

}  // namespace attune::cpu

std::span<const std::string_view> attune::Targets() {
  return cpu::Runnable().names();
}

#endif  // HWY_ONCE
