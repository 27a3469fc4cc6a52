// The vector types of the kernels, and loads of rows that may end early.

#if defined(ATTUNE_KERNELS_CPU_LANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ATTUNE_KERNELS_CPU_LANES_INL_H_
#undef ATTUNE_KERNELS_CPU_LANES_INL_H_
#else
#define ATTUNE_KERNELS_CPU_LANES_INL_H_
#endif

#include "hwy/highway.h"
#include "kernels/cpu/cache_layout.h"

// For a lambda whose vectors must stay in registers.
#define ATTUNE_INLINED HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Capped so that a vector never straddles two panels.
using DF = hn::CappedTag<float, kPanelWidth>;
using DU = hn::RebindToUnsigned<DF>;
using DI = hn::RebindToSigned<DF>;
using VF = hn::Vec<DF>;
using VU = hn::Vec<DU>;
using VI = hn::Vec<DI>;
// As many lanes as DF, or as many bytes.
template <class T>
using Narrow = hn::Rebind<T, DF>;
template <class T>
using Packed = hn::Repartition<T, DF>;

HWY_INLINE int Lanes() { return static_cast<int>(hn::Lanes(DF())); }

// Zero from column `size` on.
template <class T>
HWY_INLINE hn::Vec<Narrow<T>> LoadUpTo(const T* row, int column, int size) {
  if (HWY_LIKELY(column + Lanes() <= size)) {
    return hn::LoadU(Narrow<T>(), row + column);
  }
  if (column >= size) return hn::Zero(Narrow<T>());
  return hn::LoadN(Narrow<T>(), row + column, size - column);
}

// The same as f32. T is f32, bf16 or f16.
template <class T>
HWY_INLINE VF LoadPadded(const T* row, int column, int size) {
  if constexpr (sizeof(T) == sizeof(float)) {
    return LoadUpTo(row, column, size);
  } else {
    return hn::PromoteTo(DF(), LoadUpTo(row, column, size));
  }
}

// Unlike Clamp, this keeps NaN on every target.
HWY_INLINE VF Saturate(VF values, float size) {
  const VF largest = hn::Set(DF(), size);
  return hn::IfThenElse(hn::Gt(hn::Abs(values), largest),
                        hn::CopySignToAbs(largest, values), values);
}

// The larger size in each lane. As integers, sizes sort with NaN on top, so it
// reaches the scale, and no made-up number takes its place.
HWY_INLINE VU Larger(VU sizes, VF values) {
  return hn::Max(sizes, hn::BitCast(DU(), hn::Abs(values)));
}

// Maps values of up to some size to the integers up to `levels`, and back.
struct Quantizer {
  HWY_INLINE Quantizer(VU sizes, float levels) {
    const auto largest = hwy::BitCastScalar<float>(hn::ReduceMax(DU(), sizes));
    scale = largest * (1 / levels);
    // The inverse of a tinier size would overflow. Such values become zero.
    inverse = largest > 1e-33F ? levels / largest : 0;
  }

  HWY_INLINE VI operator()(VF values) const {
    // Adding this rounds to an integer, and leaves it in the low bits. It is
    // quicker than NearestInt, which also saturates.
    const VF magic = hn::Set(DF(), 0x1.8p23F);
    return hn::Sub(
        hn::BitCast(DI(), hn::MulAdd(values, hn::Set(DF(), inverse), magic)),
        hn::BitCast(DI(), magic));
  }

  float scale;
  float inverse;
};

}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ATTUNE_KERNELS_CPU_LANES_INL_H_
