// The ops of attune/ops.h.

#if defined(ATTUNE_KERNELS_LAYER_ELEMENTWISE_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef ATTUNE_KERNELS_LAYER_ELEMENTWISE_INL_H_
#undef ATTUNE_KERNELS_LAYER_ELEMENTWISE_INL_H_
#else
#define ATTUNE_KERNELS_LAYER_ELEMENTWISE_INL_H_
#endif

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include "attune/ops.h"
#include "hwy/highway.h"
#include "kernels/cpu/vector_math-inl.h"
#include "kernels/layer/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {

HWY_INLINE float NormFactor(double squares, size_t size) {
  return 1 / std::sqrt(static_cast<float>(squares / size) + kNormEpsilon);
}

HWY_INLINE VF Normed(VF values, float factor, VF weights) {
  const VF scaled = hn::Mul(values, hn::Set(DF(), factor));
  return hn::MulAdd(scaled, weights, scaled);
}

template <class In, class Weight, class Out>
void NormRow(const In* x, const Weight* weights, Out* out, size_t size) {
  const double squares = Total(size, [&](VF sum, auto at) ATTUNE_INLINED {
    const VF values = at.Load(x);
    return hn::MulAdd(values, values, sum);
  });
  const float factor = NormFactor(squares, size);
  ForEachPlace(0, size, [&](auto at) ATTUNE_INLINED {
    at.Store(Normed(at.Load(x), factor, at.Load(weights)), out);
  });
}

// With nothing but bf16, the two halves of each word can stay where they are,
// which saves every shuffle.
inline void NormHalves(const BFloat16* x, const BFloat16* weights,
                       BFloat16* out, size_t size) {
  const auto addresses = reinterpret_cast<uintptr_t>(x) |
                         reinterpret_cast<uintptr_t>(weights) |
                         reinterpret_cast<uintptr_t>(out);
  if ((addresses | size * sizeof(BFloat16)) % sizeof(Word) != 0)
    return NormRow(x, weights, out, size);
  const auto* const pairs = reinterpret_cast<const float*>(x);
  const double squares = Total(size / 2, [&](VF sum, auto at) ATTUNE_INLINED {
    const VF words = at.Load(pairs);
    return hn::MulAdd(EvenOf(words), EvenOf(words),
                      hn::MulAdd(OddOf(words), OddOf(words), sum));
  });
  const float factor = NormFactor(squares, size);
  ForEachPlace(0, size / 2, [&](auto at) ATTUNE_INLINED {
    const VF words = at.Load(pairs);
    const VF own = at.Load(reinterpret_cast<const float*>(weights));
    at.Store(RoundToPairs(Normed(EvenOf(words), factor, EvenOf(own)),
                          Normed(OddOf(words), factor, OddOf(own))),
             reinterpret_cast<float*>(out));
  });
}

inline void ScaleRow(float* x, size_t size, float factor) {
  ChangeEach(x, size, [factor](VF values) ATTUNE_INLINED {
    return hn::Mul(values, hn::Set(DF(), factor));
  });
}

inline void AddScaledRow(const float* x, float* sum, size_t size,
                         float factor) {
  ForEachPlace(0, size, [&](auto at) ATTUNE_INLINED {
    at.Store(hn::MulAdd(at.Load(x), hn::Set(DF(), factor), at.Load(sum)), sum);
  });
}

inline float DotRows(const float* a, const float* b, size_t size) {
  return static_cast<float>(Total(size, [&](VF sum, auto at) ATTUNE_INLINED {
    return hn::MulAdd(at.Load(a), at.Load(b), sum);
  }));
}

// x = exp(x - max). Returns the sum.
HWY_INLINE double ExpRow(float* x, size_t size, float max) {
  const ScaledExp</*kPrecise=*/true> exp(1);
  return Total(size, [&](VF total, auto at) ATTUNE_INLINED {
    const VF weights = exp(hn::Sub(at.Load(x), hn::Set(DF(), max)));
    at.Store(weights, x);
    return hn::Add(total, at.Padded(weights, hn::Zero(DF())));
  });
}

// Each part of a long row takes its own maximum while it is in cache, which
// saves a pass over memory.
inline void SoftmaxRow(float* x, size_t size) {
  constexpr size_t kMaxParts = 256;
  const size_t part = RoundUp(size / kMaxParts + 1, 2 * kRowBlock);
  float maxima[kMaxParts];
  float max = hwy::LowestValue<float>();  // -inf less -inf would be NaN.
  double sum = 0;
  const auto shrink = [&](float from) {
    return from == max ? 1 : std::exp(double{from} - max);
  };
  for (size_t i = 0, first = 0; first < size; ++i, first += part) {
    const size_t end = std::min(first + part, size);
    const float earlier =
        std::exchange(max, std::max(max, Largest(x, first, end)));
    if (i != 0) sum *= shrink(earlier);
    sum += ExpRow(x + first, end - first, max);
    maxima[i] = max;
  }
  if (sum == 0) return;
  // Backwards, as the last parts are still in cache.
  for (size_t i = DivCeil(size, part); i-- > 0;) {
    ScaleRow(x + i * part, std::min(part, size - i * part),
             static_cast<float>(shrink(maxima[i]) / sum));
  }
}

inline void SoftCapRow(float* x, size_t size, float cap) {
  if (cap == 0) return;
  ChangeEach(x, size, [cap, inverse = 1 / cap](VF values) ATTUNE_INLINED {
    return hn::Mul(Tanh(hn::Mul(values, hn::Set(DF(), inverse))),
                   hn::Set(DF(), cap));
  });
}

// As x * sigmoid(2u), because 1 + tanh(u) cancels where x is negative.
HWY_INLINE VF GeluOf(VF x) {
  const VF size = hn::Mul(
      hn::Abs(x), Polynomial(hn::Mul(x, x), -1.59576912F, -0.0713548163F));
  const VF small = ScaledExp</*kPrecise=*/true>(1)(size);
  return hn::Div(hn::IfThenElse(hn::IsNegative(x), hn::Mul(x, small), x),
                 hn::Add(small, hn::Set(DF(), 1)));
}

inline void GeluRow(float* x, size_t size) {
  ChangeEach(x, size, [](VF values) ATTUNE_INLINED { return GeluOf(values); });
}

}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ATTUNE_KERNELS_LAYER_ELEMENTWISE_INL_H_
