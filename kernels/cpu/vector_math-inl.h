// exp and tanh, cut down to what a softmax needs. The coefficients are minimax
// fits of the relative error.

#if defined(ATTUNE_KERNELS_CPU_VECTOR_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ATTUNE_KERNELS_CPU_VECTOR_MATH_INL_H_
#undef ATTUNE_KERNELS_CPU_VECTOR_MATH_INL_H_
#else
#define ATTUNE_KERNELS_CPU_VECTOR_MATH_INL_H_
#endif

#include "hwy/highway.h"
#include "kernels/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {

// first + x * (rest[0] + x * ...)
template <class... Rest>
HWY_INLINE VF Polynomial(VF x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return hn::Set(DF(), first);
  } else {
    return hn::MulAdd(Polynomial(x, rest...), x, hn::Set(DF(), first));
  }
}

// Computes exp(scale * x) up to 2^100, to 2e-7 if kPrecise and otherwise 1e-4.
// Gives exactly 1 at 0, so that an unmoved maximum adds no error, and exactly 0
// below 2^-100, so that masked keys weigh nothing and denormals never arise.
template <bool kPrecise>
class ScaledExp {
 public:
  explicit ScaledExp(float scale)
      : to_log2_(scale * 1.44269504F), cutoff_(-100 / to_log2_) {}

  HWY_INLINE VF operator()(VF x) const {
    // Adding this rounds to an integer and leaves it, with the exponent's bias,
    // in the low bits.
    const VF magic = hn::Set(DF(), 0x1.8p23F + 127);
    const VF to_log2 = hn::Set(DF(), to_log2_);
    const VF rounded = hn::MulAdd(x, to_log2, magic);
    const VF fraction = hn::MulSub(x, to_log2, hn::Sub(rounded, magic));
    const VF power =
        hn::BitCast(DF(), hn::ShiftLeft<23>(hn::BitCast(DU(), rounded)));
    return hn::IfThenZeroElse(hn::Lt(x, hn::Set(DF(), cutoff_)),
                              hn::Mul(Exp2NearZero(fraction), power));
  }

 private:
  static HWY_INLINE VF Exp2NearZero(VF x) {
    if constexpr (kPrecise) {
      return Polynomial(x, 1.0F, 0.693147004F, 0.240222424F, 0.0555073358F,
                        0.00967151299F, 0.00132647273F);
    } else {
      return Polynomial(x, 1.0F, 0.693282902F, 0.242210954F, 0.0550089292F);
    }
  }

  float to_log2_;
  float cutoff_;
};

inline constexpr float kSmallForTanh = 0.5F;

// Good to 1e-7 up to kSmallForTanh in size.
HWY_INLINE VF TanhOfSmall(VF x) {
  return hn::Mul(x, Polynomial(hn::Mul(x, x), 1.0F, -0.333331496F, 0.133259878F,
                               -0.0530529507F, 0.0172569938F));
}

// Good to 4e-7.
HWY_INLINE VF Tanh(VF x) {
  x = Saturate(x, 8.5F);
  const VF square = hn::Mul(x, x);
  return hn::Div(
      hn::Mul(x, Polynomial(square, 1.0F, 0.134158596F, 0.00353707885F,
                            2.12993909e-05F, 1.43330325e-08F)),
      Polynomial(square, 1.0F, 0.467491865F, 0.026034493F, 0.000335377292F,
                 8.17189175e-07F));
}

}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ATTUNE_KERNELS_CPU_VECTOR_MATH_INL_H_
