// The ways to multiply a row of the left matrix by packed floating-point words.

#if defined(ATTUNE_KERNELS_CPU_DOT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ATTUNE_KERNELS_CPU_DOT_INL_H_
#undef ATTUNE_KERNELS_CPU_DOT_INL_H_
#else
#define ATTUNE_KERNELS_CPU_DOT_INL_H_
#endif

#include "hwy/highway.h"
#include "kernels/cpu/lanes-inl.h"
#include "kernels/cpu/native_bf16.h"

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {

// A Dot says how the left matrix (queries or weights) is stored, and does one
// step of the sum: a word of a left row times a vector of right-hand words.
//   Sums        the tag of the sums
//   kPack       values in a right-hand word
//   kLeftStep   left-hand words that go with it
//   kParts      multiply-adds that a step takes
//   kTemporary  registers that it needs besides the operands

struct F32Dot {
  using Sums = DF;
  static constexpr int kPack = 1;
  static constexpr int kLeftStep = 1;
  static constexpr int kParts = 1;
  static constexpr int kTemporary = 0;

  // The word of a right-hand row at which a vector of columns starts.
  static constexpr unsigned WordOf(unsigned column) { return column; }

  // Stores columns `column` and on of a panel row.
  static HWY_INLINE void StoreLeft(VF values, Word* row, int column) {
    hn::Store(hn::BitCast(DU(), values), DU(), row + column);
  }

  template <int kPart>
  static HWY_INLINE VF MulAdd(const Word* left, const Word* right, VF sum) {
    return hn::MulAdd(hn::BitCast(DF(), hn::Set(DU(), *left)),
                      hn::BitCast(DF(), hn::Load(DU(), right)), sum);
  }
};

// For 16-bit values with no dot product: the left matrix stays in f32, and each
// half of the right-hand words is widened in registers.
template <class Half>
struct WideningDot : F32Dot {
  static constexpr bool kIsF16 = hwy::IsSame<Half, hwy::float16_t>();
  static constexpr int kPack = 2;
  static constexpr int kLeftStep = 2;
  static constexpr int kParts = 2;
  static constexpr int kTemporary = kIsF16 ? 0 : 1;

  static constexpr unsigned WordOf(unsigned column) {
    return kIsF16 ? column / 2 : column;
  }

  template <int kPart>
  static HWY_INLINE VF Widen(const Word* right) {
    const auto* halves = reinterpret_cast<const Half*>(right);
    if constexpr (kIsF16) {
      return hn::PromoteTo(
          DF(),
          hn::Load(Narrow<Half>(), halves + ptrdiff_t{kPart} * kPanelWidth));
    } else if constexpr (kPart == 0) {
      return hn::PromoteEvenTo(DF(), hn::Load(Packed<Half>(), halves));
    } else {
      return hn::PromoteOddTo(DF(), hn::Load(Packed<Half>(), halves));
    }
  }

  template <int kPart>
  static HWY_INLINE VF MulAdd(const Word* left, const Word* right, VF sum) {
    return hn::MulAdd(hn::BitCast(DF(), hn::Set(DU(), left[kPart])),
                      Widen<kPart>(right), sum);
  }
};

// Each of the panel rows in `words` words becomes two rows of f32.
template <class Dot>
HWY_INLINE void WidenRows(const Word* from, ptrdiff_t words, float* to) {
  for (const Word* end = from + words; from != end;
       from += kPanelWidth, to += ptrdiff_t{2} * kPanelWidth) {
    for (int i = 0; i < kPanelWidth; i += Lanes()) {
      const Word* pairs = from + Dot::WordOf(i);
      hn::Store(Dot::template Widen<0>(pairs), DF(), to + i);
      hn::Store(Dot::template Widen<1>(pairs), DF(), to + kPanelWidth + i);
    }
  }
}

using F16Dot = WideningDot<hwy::float16_t>;

#if ATTUNE_NATIVE_DOT_BF16
// The left matrix is rounded to bf16, and fills half of each panel row.
struct BF16Dot : F32Dot {
  using BF16 = hwy::bfloat16_t;
  static constexpr int kPack = 2;

  static HWY_INLINE void StoreLeft(VF values, Word* row, int column) {
    hn::Store(hn::DemoteTo(Narrow<BF16>(), values), Narrow<BF16>(),
              reinterpret_cast<BF16*>(row) + column);
  }

  template <int kPart>
  static HWY_INLINE VF MulAdd(const Word* left, const Word* right, VF sum) {
    VF unused = hn::Zero(DF());  // Only emulation needs a second sum.
    return hn::ReorderWidenMulAccumulate(
        DF(), hn::BitCast(Packed<BF16>(), hn::Load(DU(), right)),
        hn::BitCast(Packed<BF16>(), hn::Set(DU(), *left)), sum, unused);
  }
};
#else
using BF16Dot = WideningDot<hwy::bfloat16_t>;
#endif

}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ATTUNE_KERNELS_CPU_DOT_INL_H_
