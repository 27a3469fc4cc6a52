// Finds large logits, for attune/sampling.h.

#if defined(ATTUNE_KERNELS_LAYER_SEARCH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ATTUNE_KERNELS_LAYER_SEARCH_INL_H_
#undef ATTUNE_KERNELS_LAYER_SEARCH_INL_H_
#else
#define ATTUNE_KERNELS_LAYER_SEARCH_INL_H_
#endif

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "hwy/highway.h"
#include "kernels/layer/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {

// The first index from `first` on whose value is greater, or else `size`.
template <bool kOrEqual>
size_t FindAbove(const float* x, size_t first, size_t size, float threshold) {
  const size_t lanes = Lanes();
  const VF limit = hn::Set(DF(), threshold);
  const auto above = [&](size_t index) ATTUNE_INLINED {
    const VF values = hn::LoadU(DF(), x + index);
    return kOrEqual ? hn::Ge(values, limit) : hn::Gt(values, limit);
  };
  for (; first + 4 * lanes <= size; first += 4 * lanes) {
    const auto any =
        hn::Or(hn::Or(above(first), above(first + lanes)),
               hn::Or(above(first + 2 * lanes), above(first + 3 * lanes)));
    if (!hn::AllFalse(DF(), any)) break;
  }
  for (; first + lanes <= size; first += lanes) {
    const intptr_t lane = hn::FindFirstTrue(DF(), above(first));
    if (lane >= 0) return first + lane;
  }
  while (first < size &&
         !(kOrEqual ? x[first] >= threshold : x[first] > threshold))
    ++first;
  return first;
}

inline size_t ArgMaxOfRow(const float* x, size_t size) {
  constexpr size_t kBlock = 1024;  // The best one is read twice.
  float max = -INFINITY;
  size_t best = size;
  for (size_t first = 0; first < size; first += kBlock) {
    const float largest = Largest(x, first, std::min(first + kBlock, size));
    if (largest > max) max = largest, best = first;
  }
  return FindAbove</*kOrEqual=*/true>(x, best, size, max);
}

}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ATTUNE_KERNELS_LAYER_SEARCH_INL_H_
