// Rounds the left matrices of the int8 products: queries and weights.

#if defined(ATTUNE_KERNELS_CPU_QUANTIZE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ATTUNE_KERNELS_CPU_QUANTIZE_INL_H_
#undef ATTUNE_KERNELS_CPU_QUANTIZE_INL_H_
#else
#define ATTUNE_KERNELS_CPU_QUANTIZE_INL_H_
#endif

#include <cstddef>

#include "hwy/highway.h"
#include "kernels/cpu/call.h"
#include "kernels/cpu/key_statistics.h"
#include "kernels/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {

// Weights share a scale with those of this many keys at most. Against a far-off
// key's, many small weights would all round to zero.
inline constexpr int kKeysPerWeightScale = 128;

// Adds what must fit Dot's levels to `sizes`.
template <class Dot>
HWY_INLINE VU Measure(VU sizes, VF values) {
  if constexpr (Dot::kSumsPairs) {
    sizes = Larger(sizes, hn::Add(values, hn::Reverse2(DF(), values)));
    if (!Dot::kForKeys) return sizes;  // No weight is larger than its pair.
  }
  return Larger(sizes, values);
}

// Rounds a row in place. Its panels are `stride` words apart.
template <class Dot>
HWY_INLINE RowTerms QuantizeRow(float* row, ptrdiff_t stride, int panels,
                                VU sizes) {
  const Quantizer quantize(sizes, Dot::kLevels);
  VI sums = hn::Zero(DI());
  for (; panels > 0; --panels, row += stride) {
    for (int i = 0; i < kPanelWidth; i += Lanes()) {
      const VI levels = quantize(hn::Load(DF(), row + i));
      Dot::StoreLeft(levels, reinterpret_cast<Word*>(row), i);
      sums = hn::Add(sums, levels);
    }
  }
  // Times 128 in the vector, which may wrap: the level of a NaN is any integer.
  const VI excess = hn::ShiftLeft<7>(sums);
  return {.scale = quantize.scale,
          .excess = Dot::kBiased ? hn::ReduceSum(DI(), excess) : 0};
}

// q.k is (q * spread).(the stored key) + q.centre.
template <class Dot>
HWY_INLINE RowTerms QuantizeQuery(const float* q, int head_dim,
                                  const HeadStatistics<const float>& statistics,
                                  float* row, ptrdiff_t stride) {
  const int panels = DivCeil(head_dim, kPanelWidth);
  VU sizes = hn::Zero(DU());
  VF offsets = hn::Zero(DF());
  for (int panel = 0; panel < panels; ++panel) {
    for (int i = 0; i < kPanelWidth; i += Lanes()) {
      const auto load = [&](const float* from) HWY_ATTR {
        return LoadPadded(from, panel * kPanelWidth + i, head_dim);
      };
      const VF values = load(q);
      const VF scaled = hn::Mul(values, load(statistics.spread));
      hn::Store(scaled, DF(), row + panel * stride + i);
      sizes = Measure<Dot>(sizes, scaled);
      offsets = hn::MulAdd(values, load(statistics.centre), offsets);
    }
  }
  RowTerms terms = QuantizeRow<Dot>(row, stride, panels, sizes);
  terms.offset = hn::ReduceSum(DF(), offsets);
  return terms;
}

// Each weight takes on the scale of its key's value. Those of tile i start at
// scales + tile_offsets[i].
template <class Dot>
HWY_INLINE RowTerms QuantizeWeights(float* row, ptrdiff_t stride, int tiles,
                                    const float* scales,
                                    const ptrdiff_t* tile_offsets) {
  VU sizes = hn::Zero(DU());
  for (int tile = 0; tile < tiles; ++tile) {
    for (int i = 0; i < kTileKeys; i += Lanes()) {
      float* weights = row + tile * stride + i;
      const VF scaled =
          hn::Mul(hn::Load(DF(), weights),
                  hn::Load(DF(), scales + tile_offsets[tile] + i));
      hn::Store(scaled, DF(), weights);
      sizes = Measure<Dot>(sizes, scaled);
    }
  }
  return QuantizeRow<Dot>(row, stride, tiles, sizes);
}

}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ATTUNE_KERNELS_CPU_QUANTIZE_INL_H_
