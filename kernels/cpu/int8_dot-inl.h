// The Dots of dot-inl.h for int8. The left matrix is rounded to integers of up
// to kLevels in size. If kBiased, each right-hand value counts as 128 too much.
//
// Weights share a scale with those of at most kKeysPerWeightScale keys. Against
// a far-off key's, many small weights would all round to zero.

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

// Byte is how the right matrix is stored: uint8_t for K, and int8_t for V.
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3

// With no VNNI, a product of bytes saturates, and takes as many multiplications
// as two of 16-bit pairs. Those leave the left matrix nearly exact.
template <class Byte>
struct Int8Dot {
  using Sums = DI;
  static constexpr bool kForKeys = std::is_unsigned_v<Byte>;
  static constexpr bool kBiased = kForKeys;
  static constexpr int kLevels = 8191;
  static constexpr int kKeysPerWeightScale = 512;
  static constexpr int kPack = 4;
  static constexpr int kLeftStep = 2;
  static constexpr int kParts = 2;
  static constexpr int kTemporary = kBiased ? 2 : 1;

  static constexpr unsigned WordOf(unsigned column) { return column; }

  // Each four values become a word of the even ones, and one of the odd.
  static HWY_INLINE void StoreLeft(VI values, Word* row, int column) {
    hn::Store(hn::DemoteTo(Narrow<int16_t>(),
                           hn::Per4LaneBlockShuffle<3, 1, 2, 0>(values)),
              Narrow<int16_t>(), reinterpret_cast<int16_t*>(row) + column);
  }

  template <int kPart>
  static HWY_INLINE VI MulAdd(const Word* left, const Word* right, VI sum) {
    const Packed<int16_t> d;
    const Packed<hwy::MakeWide<Byte>> wide;
    const auto bytes = hn::BitCast(Packed<Byte>(), hn::Load(DU(), right));
    const auto pairs = kPart == 0 ? hn::PromoteEvenTo(wide, bytes)
                                  : hn::PromoteOddTo(wide, bytes);
    return hn::Add(sum, hn::WidenMulPairwiseAdd(
                            DI(), hn::BitCast(d, hn::Set(DU(), left[kPart])),
                            hn::BitCast(d, pairs)));
  }
};

#else

// Queries are signed bytes, and weights unsigned. x86 multiplies by the other
// kind, which is how the cache stores them. Arm multiplies by the same kind, so
// it flips the top bits.
template <class Byte>
struct Int8Dot {
  using Sums = DI;
  static constexpr bool kForKeys = std::is_unsigned_v<Byte>;
  using Left = std::conditional_t<kForKeys, int8_t, uint8_t>;
  static constexpr bool kFlips = HWY_ARCH_ARM;
  static constexpr bool kBiased = kForKeys != kFlips;
  static constexpr int kLevels = hwy::LimitsMax<Left>();
  static constexpr int kKeysPerWeightScale = 128;
  static constexpr int kPack = 4;
  static constexpr int kLeftStep = 1;
  static constexpr int kParts = 1;
  static constexpr int kTemporary = kFlips ? 1 : 0;

  static constexpr unsigned WordOf(unsigned column) { return column; }

  static HWY_INLINE void StoreLeft(VI values, Word* row, int column) {
    hn::Store(hn::TruncateTo(Narrow<uint8_t>(), hn::BitCast(DU(), values)),
              Narrow<uint8_t>(), reinterpret_cast<uint8_t*>(row) + column);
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
      return hn::SumOfMulQuadAccumulate(
          DI(), hn::BitCast(Packed<Byte>(), words), lefts, sum);
    } else {
      return hn::SumOfMulQuadAccumulate(
          DI(), lefts, hn::BitCast(Packed<Byte>(), words), sum);
    }
  }
};

#endif

}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ATTUNE_KERNELS_CPU_INT8_DOT_INL_H_
