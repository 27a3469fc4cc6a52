// The arithmetic that a kernel does on tiles of each dtype.

#if defined(ATTUNE_KERNELS_CPU_FORMAT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ATTUNE_KERNELS_CPU_FORMAT_INL_H_
#undef ATTUNE_KERNELS_CPU_FORMAT_INL_H_
#else
#define ATTUNE_KERNELS_CPU_FORMAT_INL_H_
#endif

#include "hwy/highway.h"
#include "kernels/cpu/dot-inl.h"
#include "kernels/cpu/int8_dot-inl.h"

namespace attune::cpu::HWY_NAMESPACE {

template <class ForKeys, class ForValues = ForKeys, bool kPreciseExp = false>
struct Format {
  using KeyDot = ForKeys;
  using ValueDot = ForValues;
  static constexpr bool kPrecise = kPreciseExp;
  static constexpr bool kQuantized = hwy::IsSame<typename KeyDot::Sums, DI>();
};

using F32Format = Format<F32Dot, F32Dot, /*kPreciseExp=*/true>;
using WidenedFormat = Format<F32Dot>;  // f32 tiles that were 16 bits wide.
using BF16Format = Format<BF16Dot>;
using F16Format = Format<F16Dot>;
using Int8Format = Format<Int8Dot</*kKeys=*/true>, Int8Dot</*kKeys=*/false>>;

}  // namespace attune::cpu::HWY_NAMESPACE

#endif  // ATTUNE_KERNELS_CPU_FORMAT_INL_H_
