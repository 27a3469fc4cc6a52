// The ops of attune/rotation.h.

#if defined(ATTUNE_KERNELS_LAYER_ROTATION_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ATTUNE_KERNELS_LAYER_ROTATION_INL_H_
#undef ATTUNE_KERNELS_LAYER_ROTATION_INL_H_
#else
#define ATTUNE_KERNELS_LAYER_ROTATION_INL_H_
#endif

#include <algorithm>
#include <cstddef>
#include <numbers>
#include <span>

#include "attune/rotation.h"
#include "hwy/highway.h"
#include "kernels/cpu/vector_math-inl.h"
#include "kernels/layer/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {

// Of angles in 2^-32 turns. The top bits give the nearest quarter turn, and
// within an eighth of that Taylor's series are good to 3e-8.
HWY_INLINE void SineAndCosine(VU angle, VF& sine, VF& cosine) {
  const VU eighth = hn::Set(DU(), 1U << 29);
  const VU rounded = hn::Add(angle, eighth);
  const VI rest = hn::ShiftRight<2>(hn::BitCast(DI(), hn::ShiftLeft<2>(angle)));
  const VF x = hn::Mul(hn::ConvertTo(DF(), rest),
                       hn::Set(DF(), std::numbers::pi_v<float> * 0x1p-31F));
  const VF square = hn::Mul(x, x);
  const VF odd = hn::Mul(x, Polynomial(square, 1.0F, -1.0F / 6, 1.0F / 120,
                                       -1.0F / 5040, 1.0F / 362880));
  const VF even =
      Polynomial(square, 1.0F, -1.0F / 2, 1.0F / 24, -1.0F / 720, 1.0F / 40320);
  const VU quarter = hn::Set(DU(), 1U << 30);
  const auto swaps = hn::RebindMask(DF(), hn::TestBit(rounded, quarter));
  const auto sign_of = [](VU bits) ATTUNE_INLINED {
    return hn::And(hn::BitCast(DF(), bits), hn::SignBit(DF()));
  };
  sine = hn::Xor(hn::IfThenElse(swaps, even, odd), sign_of(rounded));
  cosine = hn::Xor(hn::IfThenElse(swaps, odd, even),
                   sign_of(hn::Add(rounded, quarter)));
}

// Calls change(first, second, sine, cosine) on the pairs of every row. The rows
// share one computation of the angles.
template <class Change>
HWY_INLINE void ChangePairs(const Frequencies& frequencies, int position,
                            std::span<const Matrix<float>> matrices,
                            const Change& change) {
  constexpr int kBlock = 256;
  HWY_ALIGN float sines[kBlock];
  HWY_ALIGN float cosines[kBlock];
  const int pairs = frequencies.pairs();
  for (int start = 0; start < pairs; start += kBlock) {
    const int count = std::min(kBlock, pairs - start);
    const uint32_t* steps = frequencies.steps() + start;
    const float* remainders = frequencies.remainders() + start;
    for (int i = 0; i < count; i += Lanes()) {
      // Whole turns wrap away.
      const VU whole =
          hn::Mul(LoadUpTo(steps, i, count), hn::Set(DU(), position));
      const VI rest = hn::ConvertInRangeTo(
          DI(),
          hn::Mul(LoadUpTo(remainders, i, count), hn::Set(DF(), position)));
      VF sine, cosine;
      SineAndCosine(hn::Add(whole, hn::BitCast(DU(), rest)), sine, cosine);
      hn::Store(sine, DF(), sines + i);
      hn::Store(cosine, DF(), cosines + i);
    }
    for (const Matrix<float> matrix : matrices) {
      for (int row = 0; row < matrix.rows; ++row) {
        float* const x = matrix.Row(row) + start;
        ForEachPlace(0, count, [&](auto at) ATTUNE_INLINED {
          VF first = at.Load(x);
          VF second = at.Load(x + pairs);
          change(first, second, hn::Load(DF(), sines + at.first),
                 hn::Load(DF(), cosines + at.first));
          at.Store(first, x);
          at.Store(second, x + pairs);
        });
      }
    }
  }
}

inline void RotateRows(const Frequencies& frequencies, int position,
                       std::span<const Matrix<float>> matrices) {
  ChangePairs(frequencies, position, matrices,
              [](VF& first, VF& second, VF sine, VF cosine) ATTUNE_INLINED {
                const VF turned =
                    hn::NegMulAdd(second, sine, hn::Mul(first, cosine));
                second = hn::MulAdd(first, sine, hn::Mul(second, cosine));
                first = turned;
              });
}

inline void EmbedRows(const Frequencies& frequencies, int position,
                      std::span<const Matrix<float>> matrices) {
  ChangePairs(frequencies, position, matrices,
              [](VF& first, VF& second, VF sine, VF cosine) ATTUNE_INLINED {
                first = hn::Add(first, sine);
                second = hn::Add(second, cosine);
              });
}

}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ATTUNE_KERNELS_LAYER_ROTATION_INL_H_
