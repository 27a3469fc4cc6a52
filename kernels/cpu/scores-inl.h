// From dot products to scores: the soft cap, the biases and the mask.

#if defined(ATTUNE_KERNELS_CPU_SCORES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ATTUNE_KERNELS_CPU_SCORES_INL_H_
#undef ATTUNE_KERNELS_CPU_SCORES_INL_H_
#else
#define ATTUNE_KERNELS_CPU_SCORES_INL_H_
#endif

#include <cstddef>
#include <limits>

#include "hwy/highway.h"
#include "kernels/cpu/call.h"
#include "kernels/cpu/lanes-inl.h"
#include "kernels/cpu/vector_math-inl.h"
#include "kernels/visibility.h"

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {

inline constexpr float kHidden = -std::numeric_limits<float>::infinity();

// One row of a score matrix, over whole tiles of keys.
struct ScoreRow {
  template <class Visit>
  HWY_INLINE void ForEachTile(const Visit& visit) const {
    float* tile = data;
    HWY_UNROLL(1)
    for (int left = tiles; left > 0; --left, tile += tile_stride) visit(tile);
  }

  // Sets each vector of the tiles that meet `range` to update(scores, their
  // first key).
  template <class Update>
  HWY_INLINE void Transform(KeyRange range, const Update& update) const {
    range = Intersect(range, Keys());
    if (range.empty()) return;
    const int skipped = (range.begin - first_key) / kTileKeys;
    float* tile = data + skipped * tile_stride;
    for (int key = first_key + skipped * kTileKeys; key < range.end;
         key += kTileKeys, tile += tile_stride) {
      for (int i = 0; i < kTileKeys; i += Lanes()) {
        hn::Store(update(hn::Load(DF(), tile + i), key + i), DF(), tile + i);
      }
    }
  }

  KeyRange Keys() const { return {first_key, first_key + tiles * kTileKeys}; }

  float* data;
  ptrdiff_t tile_stride;
  int first_key;
  int tiles;
};

HWY_INLINE bool HasBias(const Call& call) {
  return call.operands.alibi || call.operands.bias.data;
}

// What turns a dot product, or its tanh under a soft cap, into a score.
HWY_INLINE float UnbiasedUnit(const Problem& problem) {
  return problem.softcap > 0 ? problem.softcap : problem.scale;
}

// Stored scores are the real ones divided by this. The multiplication is left
// to the exponential, where it is free and, unlike in a bf16 query, exact.
HWY_INLINE float ScoreUnit(const Call& call) {
  return HasBias(call) ? 1 : UnbiasedUnit(call.problem);
}

// Applies the soft cap to the scores of all rows.
HWY_INLINE void CapScores(const Problem& problem, float* scores, int count) {
  const VF to_cap = hn::Set(DF(), problem.scale / problem.softcap);
  const auto transform = [&](const auto& tanh) HWY_ATTR {
    HWY_UNROLL(2)
    for (int i = 0; i < count; i += Lanes()) {
      hn::Store(tanh(hn::Mul(hn::Load(DF(), scores + i), to_cap)), DF(),
                scores + i);
    }
  };
  VU sizes = hn::Zero(DU());
  HWY_UNROLL(4)
  for (int i = 0; i < count; i += Lanes()) {
    sizes = Larger(sizes, hn::Load(DF(), scores + i));
  }
  // Scores are nearly always small against the cap.
  if (hn::AllTrue(DF(), hn::Le(hn::Mul(hn::BitCast(DF(), sizes), to_cap),
                               hn::Set(DF(), kSmallForTanh)))) {
    transform([](VF x) HWY_ATTR { return TanhOfSmall(x); });
  } else {
    transform([](VF x) HWY_ATTR { return Tanh(x); });
  }
}

// Applies ALiBi and the bias.
HWY_INLINE void AddBias(const Call& call, int sequence, QueryIndex query,
                        const ScoreRow& row) {
  const Problem& problem = call.problem;
  const Operands& operands = call.operands;
  const float unit = UnbiasedUnit(problem);
  const float slope = operands.alibi ? operands.alibi[query.head] : 0;
  const float* bias = operands.bias.data
                          ? operands.bias.Row(sequence, query.head, query.token)
                          : nullptr;
  const int kv_len = problem.sequences[sequence].kv_len;
  const AlibiOrigin origin =
      AlibiOriginOf(problem.sequences[sequence], query.token);
  row.Transform(row.Keys(), [&](VF scores, int key) HWY_ATTR {
    const DI di;
    const VF distance =
        hn::ConvertTo(DF(), hn::Abs(hn::Iota(di, key - origin.nearest_key)));
    scores = hn::NegMulAdd(hn::Set(DF(), slope), distance,
                           hn::Mul(scores, hn::Set(DF(), unit)));
    if (!bias) return scores;
    const VF added = LoadPadded(bias, key, kv_len);
    // A key that the bias hides stays hidden whatever its score.
    return hn::IfThenElse(hn::Eq(added, hn::Set(DF(), kHidden)), added,
                          hn::Add(scores, added));
  });
}

// Touches only the tiles that hold a hidden key.
HWY_INLINE void MaskScores(KeyRange visible, const ScoreRow& row) {
  const auto mask = [visible](VF scores, int first_key) HWY_ATTR {
    const DI di;
    const auto key = hn::Iota(di, first_key);
    const auto shown = hn::AndNot(hn::Lt(key, hn::Set(di, visible.begin)),
                                  hn::Lt(key, hn::Set(di, visible.end)));
    return hn::IfThenElse(hn::RebindMask(DF(), shown), scores,
                          hn::Set(DF(), kHidden));
  };
  row.Transform({0, visible.begin}, mask);
  row.Transform({visible.end, row.Keys().end}, mask);
}

}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ATTUNE_KERNELS_CPU_SCORES_INL_H_
