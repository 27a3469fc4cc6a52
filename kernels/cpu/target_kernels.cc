#include "kernels/cpu/target_kernels.h"

#include <array>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/target_kernels.cc"
#include "hwy/foreach_target.h"  // Must come before highway.h.

#include "hwy/highway.h"
#include "kernels/cpu/flash-inl.h"
#include "kernels/cpu/pack-inl.h"
#include "kernels/cpu/three_pass-inl.h"

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {
namespace {

template <DType kDType, class Format>
DTypeKernels KernelsOf(TaskKernel flash) {
  using Dot = Format::KeyDot;
  const bool widens = !Format::kQuantized && Dot::kParts == 2;
  return {.pack_tile = &PackTile<kDType, float>,
          .flash = flash,
          .three_pass = &ThreePass<Format>,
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

// The targets that this CPU runs, best first. Highway's own choice is global,
// so it is left to the engine, and calls may differ in their target.
struct RunnableTargets {
  RunnableTargets() {
    int64_t targets =
        (hwy::SupportedTargets() & HWY_TARGETS) | HWY_STATIC_TARGET;
    for (; targets != 0; targets &= targets - 1, ++count) {
      hwy::ChosenTarget chosen;
      chosen.Update(targets);
#if (HWY_TARGETS & (HWY_TARGETS - 1)) == 0
      kernels[count] = HWY_STATIC_DISPATCH(Kernels)();
#else
      kernels[count] = HWY_DISPATCH_TABLE(Kernels)[chosen.GetIndex()]();
#endif
      names[count] = kernels[count].name;
    }
  }

  std::array<TargetKernels, HWY_MAX_DYNAMIC_TARGETS + 1> kernels{};
  std::array<std::string_view, HWY_MAX_DYNAMIC_TARGETS + 1> names;
  size_t count = 0;
};

const RunnableTargets& Runnable() {
  static const RunnableTargets kTargets;
  return kTargets;
}

}  // namespace

const TargetKernels& KernelsFor(std::string_view target) {
  const RunnableTargets& runnable = Runnable();
  for (size_t i = 0; i < runnable.count; ++i) {
    if (runnable.names[i] == target) return runnable.kernels[i];
  }
  return runnable.kernels[0];
}

}  // namespace attune::cpu

std::span<const std::string_view> attune::Targets() {
  return {cpu::Runnable().names.data(), cpu::Runnable().count};
}

#endif  // HWY_ONCE
