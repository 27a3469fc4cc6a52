// One row's online softmax.

#if defined(ATTUNE_KERNELS_CPU_SOFTMAX_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ATTUNE_KERNELS_CPU_SOFTMAX_INL_H_
#undef ATTUNE_KERNELS_CPU_SOFTMAX_INL_H_
#else
#define ATTUNE_KERNELS_CPU_SOFTMAX_INL_H_
#endif

#include <algorithm>

#include "attune/softmax_state.h"
#include "hwy/highway.h"
#include "kernels/cpu/scores-inl.h"
#include "kernels/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {

// Weights are exp(score - reference). The reference is a past maximum, and only
// moves when a weight would pass e^kHeadroom. So after the first block nothing
// is reduced across lanes or rescaled, as a rule, and every branch is
// predicted.
template <bool kPrecise>
class Softmax {
 public:
  static constexpr float kHeadroom = 6;

  // Scores are stored in multiples of `unit`.
  explicit Softmax(float unit)
      : exp_(unit), unit_(unit), headroom_(kHeadroom / unit) {}

  static HWY_INLINE void Clear(RowState& state) {
    state.reference = kHidden;
    hn::Store(hn::Set(DF(), kHidden), DF(), Maxima(state));
    hn::Store(hn::Zero(DF()), DF(), Sums(state));
    hn::Store(hn::Zero(DF()), DF(), Lost(state));
  }

  // Calls rescale(factor) if what the row has gathered so far must shrink.
  template <class Rescale>
  HWY_INLINE void MakeRoom(const ScoreRow& row, RowState& state,
                           const Rescale& rescale) const {
    VF maxima = hn::Load(DF(), Maxima(state));
    row.ForEachTile([&](const float* tile) HWY_ATTR {
      VF in_tile = hn::Load(DF(), tile);
      for (int i = Lanes(); i < kTileKeys; i += Lanes()) {
        in_tile = hn::Max(in_tile, hn::Load(DF(), tile + i));
      }
      maxima = hn::Max(maxima, in_tile);
    });
    hn::Store(maxima, DF(), Maxima(state));
    const VF ceiling = hn::Set(DF(), state.reference + headroom_);
    if (HWY_LIKELY(hn::AllTrue(DF(), hn::Le(maxima, ceiling)))) return;
    const float max = hn::ReduceMax(DF(), maxima);
    if (state.reference != kHidden) {
      const VF factor = exp_(hn::Set(DF(), state.reference - max));
      for (float* lanes : {Sums(state), Lost(state)}) {
        hn::Store(hn::Mul(hn::Load(DF(), lanes), factor), DF(), lanes);
      }
      rescale(factor);
    }
    state.reference = max;
  }

  // Replaces the scores with their weights, as Dot's left matrix.
  template <class Dot>
  HWY_INLINE void Weigh(ScoreRow row, RowState& state) const {
    // Few enough to be summed plainly, which keeps the inner loop short.
    constexpr int kTilesPerRun = 32;
    const ScaledExp<kPrecise> exp = exp_;
    // With no visible key yet, -inf - -inf would be NaN.
    const VF reference =
        hn::Set(DF(), state.reference == kHidden ? 0 : state.reference);
    for (int left = row.tiles; left > 0; left -= kTilesPerRun) {
      row.tiles = std::min(left, kTilesPerRun);
      VF sums = hn::Zero(DF());
      row.ForEachTile([&](float* tile) HWY_ATTR {
        for (int i = 0; i < kTileKeys; i += Lanes()) {
          const VF weights = exp(hn::Sub(hn::Load(DF(), tile + i), reference));
          sums = hn::Add(sums, weights);
          Dot::StoreLeft(weights, reinterpret_cast<Word*>(tile), i);
        }
      });
      AddToSum(sums, state);
      row.data += row.tiles * row.tile_stride;
    }
  }

  static HWY_INLINE float SumOfWeights(RowState& state) {
    return hn::ReduceSum(DF(), hn::Load(DF(), Sums(state)));
  }

  // Against the true maximum.
  HWY_INLINE SoftmaxState Result(RowState& state) const {
    const float sum = SumOfWeights(state);
    if (sum == 0) return {};
    const float max = hn::ReduceMax(DF(), hn::Load(DF(), Maxima(state)));
    return {max * unit_,
            sum * hn::GetLane(exp_(hn::Set(DF(), state.reference - max)))};
  }

 private:
  static HWY_INLINE float* Maxima(RowState& state) { return state.lanes; }
  static HWY_INLINE float* Sums(RowState& state) {
    return state.lanes + Lanes();
  }
  static HWY_INLINE float* Lost(RowState& state) {
    return Sums(state) + Lanes();
  }

  // Kahan's summation. Once one key dominates, the others fall below a plain
  // sum's last bit, and yet 32k of them add up to more than f32's error bound.
  static HWY_INLINE void AddToSum(VF weights, RowState& state) {
    const VF before = hn::Load(DF(), Sums(state));
    const VF added = hn::Add(weights, hn::Load(DF(), Lost(state)));
    const VF after = hn::Add(before, added);
    hn::Store(after, DF(), Sums(state));
    hn::Store(hn::Sub(added, hn::Sub(after, before)), DF(), Lost(state));
  }

  ScaledExp<kPrecise> exp_;
  float unit_;
  float headroom_;
};

}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ATTUNE_KERNELS_CPU_SOFTMAX_INL_H_
