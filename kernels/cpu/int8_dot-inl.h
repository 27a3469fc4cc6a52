// The Dot of dot-inl.h for int8.

#if defined(ATTUNE_KERNELS_CPU_INT8_DOT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ATTUNE_KERNELS_CPU_INT8_DOT_INL_H_
#undef ATTUNE_KERNELS_CPU_INT8_DOT_INL_H_
#else
#define ATTUNE_KERNELS_CPU_INT8_DOT_INL_H_
#endif

#include <cstdint>
#include <type_traits>

#include "hwy/highway.h"
#include "kernels/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {

// Queries are rounded to signed bytes, and weights to unsigned ones. x86
// multiplies each by the other kind, which is how the cache stores K and V.
// Arm multiplies by the same kind, so it flips their top bits.
template <bool kKeys>
struct Int8Dot {
  using Sums = DI;
  using Left = std::conditional_t<kKeys, int8_t, uint8_t>;
  using Right = std::conditional_t<kKeys, uint8_t, int8_t>;
  static constexpr bool kForKeys = kKeys;
  static constexpr bool kFlips = HWY_ARCH_ARM;
  // Whether each right-hand value counts as 128 too much.
  static constexpr bool kBiased = kForKeys != kFlips;
  // With no VNNI, neighbours are first summed in 16 bits. That cannot saturate
  // if the sum of each left-hand pair is within kLevels too.
  static constexpr bool kSumsPairs =
      HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;
  static constexpr int kLevels = hwy::LimitsMax<Left>();
  static constexpr int kPack = 4;
  static constexpr int kLeftStep = 1;
  static constexpr int kParts = 1;
  static constexpr int kTemporary = kSumsPairs ? 2 : kFlips ? 1 : 0;

  static constexpr unsigned WordOf(unsigned column) { return column; }

  static HWY_INLINE void StoreLeft(VI values, Word* row, int column) {
    hn::Store(hn::DemoteTo(Narrow<Left>(), values), Narrow<Left>(),
              reinterpret_cast<Left*>(row) + column);
  }

  template <int kPart>
  static HWY_INLINE VI MulAdd(const Word* left, const Word* right, VI sum) {
    const auto lefts = hn::BitCast(Packed<Left>(), hn::Set(DU(), *left));
    const VU words = hn::Load(DU(), right);
    if constexpr (kFlips) {
      const std::conditional_t<kForKeys, DI, DU> d;
      const auto flipped = hn::BitCast(
          Packed<Left>(), hn::Xor(words, hn::Set(DU(), 0x80808080U)));
      return hn::BitCast(DI(), hn::SumOfMulQuadAccumulate(d, flipped, lefts,
                                                          hn::BitCast(d, sum)));
    } else if constexpr (kForKeys) {
      return AddMixed(hn::BitCast(Packed<Right>(), words), lefts, sum);
    } else {
      return AddMixed(lefts, hn::BitCast(Packed<Right>(), words), sum);
    }
  }

 private:
  static HWY_INLINE VI AddMixed(hn::Vec<Packed<uint8_t>> a,
                                hn::Vec<Packed<int8_t>> b, VI sum) {
    if constexpr (kSumsPairs) {
      const Packed<int16_t> d;
      return hn::Add(
          sum, hn::WidenMulPairwiseAdd(
                   DI(), hn::SatWidenMulPairwiseAdd(d, a, b), hn::Set(d, 1)));
    } else {
      return hn::SumOfMulQuadAccumulate(DI(), a, b, sum);
    }
  }
};

}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ATTUNE_KERNELS_CPU_INT8_DOT_INL_H_
