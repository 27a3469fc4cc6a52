// Loops over rows of any size, in f32 or bf16.

#if defined(ATTUNE_KERNELS_LAYER_ROWS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ATTUNE_KERNELS_LAYER_ROWS_INL_H_
#undef ATTUNE_KERNELS_LAYER_ROWS_INL_H_
#else
#define ATTUNE_KERNELS_LAYER_ROWS_INL_H_
#endif

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "attune/matrix.h"
#include "hwy/highway.h"
#include "kernels/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {

template <class T>
using LaneOf = hwy::If<sizeof(T) == sizeof(float), float, hwy::bfloat16_t>;

// For words that hold two bf16.
HWY_INLINE VF EvenOf(VF words) {
  return hn::PromoteEvenTo(DF(), hn::BitCast(Packed<hwy::bfloat16_t>(), words));
}
HWY_INLINE VF OddOf(VF words) {
  return hn::PromoteOddTo(DF(), hn::BitCast(Packed<hwy::bfloat16_t>(), words));
}

// To the nearest, with ties away from zero. A NaN stays one if it came from
// bf16 or from arithmetic, as its low bits are then zero.
HWY_INLINE VF RoundToPairs(VF even, VF odd) {
  const VU half = hn::Set(DU(), 0x8000);
  const VU low = hn::ShiftRight<16>(hn::Add(hn::BitCast(DU(), even), half));
  const VU high = hn::Add(hn::BitCast(DU(), odd), half);
  return hn::BitCast(DF(), hn::OrAnd(low, high, hn::Set(DU(), 0xFFFF0000)));
}

// Where one vector lies in a row. Only the row's last may be partial.
template <bool kIsPartial>
struct Place {
  // Zero past the row's end.
  template <class T>
  HWY_INLINE VF Load(const T* row) const {
    const Narrow<LaneOf<T>> d;
    const auto* lanes = reinterpret_cast<const LaneOf<T>*>(row + first);
    const auto values =
        kIsPartial ? hn::LoadN(d, lanes, count) : hn::LoadU(d, lanes);
    if constexpr (sizeof(T) == sizeof(float)) {
      return values;
    } else {
      return hn::PromoteTo(DF(), values);
    }
  }

  template <class T>
  HWY_INLINE void Store(VF values, T* row) const {
    const Narrow<LaneOf<T>> d;
    auto* const lanes = reinterpret_cast<LaneOf<T>*>(row + first);
    const auto store = [&](auto narrow) ATTUNE_INLINED {
      kIsPartial ? hn::StoreN(narrow, d, lanes, count)
                 : hn::StoreU(narrow, d, lanes);
    };
    if constexpr (sizeof(T) == sizeof(float)) {
      store(values);
    } else {
      store(hn::DemoteTo(d, values));
    }
  }

  // Puts `padding` in the lanes past the row's end.
  HWY_INLINE VF Padded(VF values, VF padding) const {
    return kIsPartial ? hn::IfThenElse(hn::FirstN(DF(), count), values, padding)
                      : values;
  }

  size_t first;
  size_t count = 0;
};

// Calls visit(place) for the elements from `first` up to `end`.
template <class Visit>
HWY_INLINE void ForEachPlace(size_t first, size_t end, const Visit& visit) {
  const size_t lanes = Lanes();
  HWY_UNROLL(4)
  for (; first + lanes <= end; first += lanes) visit(Place<false>{first});
  if (first < end) visit(Place<true>{first, end - first});
}

// x = change(x)
template <class Change>
HWY_INLINE void ChangeEach(float* x, size_t size, const Change& change) {
  ForEachPlace(0, size, [&](auto at) ATTUNE_INLINED {
    at.Store(change(at.Load(x)), x);
  });
}

// Folds step(state, place) over a range in four states, to hide its latency,
// and joins those.
template <class Step, class Join>
HWY_INLINE VF Fold(size_t first, size_t end, VF start, const Step& step,
                   const Join& join) {
  const size_t lanes = Lanes();
  VF a = start, b = start, c = start, d = start;
  for (; first + 4 * lanes <= end; first += 4 * lanes) {
    a = step(a, Place<false>{first});
    b = step(b, Place<false>{first + lanes});
    c = step(c, Place<false>{first + 2 * lanes});
    d = step(d, Place<false>{first + 3 * lanes});
  }
  for (; first + lanes <= end; first += lanes) a = step(a, Place<false>{first});
  if (first < end) b = step(b, Place<true>{first, end - first});
  return join(join(a, b), join(c, d));
}

// Elements that stay in the first-level cache, and that f32 can sum.
inline constexpr size_t kRowBlock = 4096;

// The total of what add(sum, place) adds. Its error does not grow with `size`.
template <class Add>
HWY_INLINE double Total(size_t size, const Add& add) {
  double total = 0;
  for (size_t first = 0; first < size; first += kRowBlock) {
    total += hn::ReduceSum(
        DF(),
        Fold(first, std::min(first + kRowBlock, size), hn::Zero(DF()), add,
             [](VF a, VF b) ATTUNE_INLINED { return hn::Add(a, b); }));
  }
  return total;
}

// Of a range, leaving out NaN. -inf if nothing is left.
HWY_INLINE float Largest(const float* x, size_t first, size_t end) {
  const auto larger = [](VF max, VF values) ATTUNE_INLINED {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
    return hn::Max(values, max);  // Gives the second if either is NaN.
#else
    return hn::IfThenElse(hn::Gt(values, max), values, max);
#endif
  };
  const auto step = [&](VF max, auto at) ATTUNE_INLINED {
    return larger(max, at.Padded(at.Load(x), max));
  };
  return hn::ReduceMax(DF(),
                       Fold(first, end, hn::Neg(hn::Inf(DF())), step, larger));
}

}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ATTUNE_KERNELS_LAYER_ROWS_INL_H_
