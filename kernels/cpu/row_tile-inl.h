// The steps of attention for the query rows of one register tile.

#if defined(ATTUNE_KERNELS_CPU_ROW_TILE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ATTUNE_KERNELS_CPU_ROW_TILE_INL_H_
#undef ATTUNE_KERNELS_CPU_ROW_TILE_INL_H_
#else
#define ATTUNE_KERNELS_CPU_ROW_TILE_INL_H_
#endif

#include <algorithm>
#include <array>
#include <cstddef>

#include "hwy/highway.h"
#include "kernels/cpu/call.h"
#include "kernels/cpu/key_block-inl.h"
#include "kernels/cpu/quantize-inl.h"
#include "kernels/cpu/softmax-inl.h"
#include "kernels/cpu/tile_product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {

// Where the pieces of 16 head-dimension values start within a K or V tile.
template <class Dot>
inline constexpr auto kPieceOffsets = [] {
  std::array<ptrdiff_t, DivCeil(kMaxHeadDim, kPanelWidth)> offsets{};
  for (size_t i = 0; i < offsets.size(); ++i) {
    offsets[i] =
        static_cast<ptrdiff_t>(i) * kPanelWidth * kTileKeys / Dot::kPack;
  }
  return offsets;
}();

// The softmax of a score takes about as long as this many of its multiply-adds.
inline constexpr int kSoftmaxWork = 16;

// Rows first..first+rows of a task.
template <class Format>
class RowTile {
  using KeyDot = Format::KeyDot;
  using ValueDot = Format::ValueDot;

 public:
  using Softmax = HWY_NAMESPACE::Softmax<Format::kPrecise>;

  HWY_INLINE RowTile(const Call& call, const Task& task, const Scratch& scratch,
                     const Softmax& softmax, int first, int rows)
      : call_(call),
        task_(task),
        softmax_(softmax),
        first_(first),
        rows_(rows),
        states_(scratch.rows + first),
        queries_(scratch.queries +
                 ptrdiff_t{first} *
                     RoundUp(call.problem.head_dim, kPanelWidth)),
        query_terms_(scratch.query_terms + first),
        scores_(scratch.scores),
        outputs_(scratch.outputs +
                 ptrdiff_t{first} * RoundUp(call.problem.v_dim, kPanelWidth)) {}

  // Packs the queries and empties the outputs.
  HWY_INLINE void Start() const {
    const Problem& problem = call_.problem;
    ForEachQuery([&](int row, QueryIndex query) HWY_ATTR {
      PackQuery(row, RowOf(call_, call_.operands.q, task_.sequence, query));
      states_[row].query = query;
      states_[row].visible = VisibleKeys(
          problem, problem.sequences[task_.sequence], query.token, query.token);
      Softmax::Clear(states_[row]);
    });
    std::fill_n(outputs_, rows_ * RoundUp(problem.v_dim, kPanelWidth), 0);
  }

  // Holds every key that some row sees.
  HWY_INLINE KeyRange Keys() const {
    return {states_[0].visible.begin, states_[rows_ - 1].visible.end};
  }

  // scores = Q x K
  HWY_INLINE void Score(const KeyBlock& block, Prefetcher& prefetcher) const {
    const int head_dim = call_.problem.head_dim;
    const int block_d = call_.config.block_d;
    for (int d = 0; d < head_dim; d += block_d) {
      Multiply<KeyDot>(
          rows_,
          {.left = queries_ + Index(0, d),
           .right = block.base,
           .depth_offsets = &kPieceOffsets<KeyDot>[d / kPanelWidth],
           .column_offsets = block.tile_offsets,
           .out = scores_,
           .depth = std::min(block_d, head_dim - d),
           .columns = block.Tiles() * kTileKeys,
           .accumulate = d != 0,
           .terms = query_terms_,
           .column_scales = call_.layout.tile().KeyScales()},
          prefetcher);
    }
  }

  HWY_INLINE void Modify(const KeyBlock& block) const {
    if (call_.problem.softcap > 0) {
      CapScores(call_.problem, scores_, rows_ * block.Tiles() * kTileKeys);
    }
    for (int row = 0; HasBias(call_) && row < rows_; ++row) {
      AddBias(call_, task_.sequence, states_[row].query, Scores(block, row));
    }
  }

  HWY_INLINE void Mask(const KeyBlock& block) const {
    const KeyRange keys = Scores(block, 0).Keys();
    if (states_[rows_ - 1].visible.begin <= keys.begin &&
        keys.end <= states_[0].visible.end) {
      return;
    }
    for (int row = 0; row < rows_; ++row) {
      MaskScores(states_[row].visible, Scores(block, row));
    }
  }

  // Turns the scores into weights.
  HWY_INLINE void UpdateSoftmax(const KeyBlock& block,
                                Prefetcher& prefetcher) const {
    // All maxima come first, so that their long latencies overlap.
    for (int row = 0; row < rows_; ++row) {
      softmax_.MakeRoom(Scores(block, row), states_[row],
                        [&](VF factor) HWY_ATTR { ScaleOutput(row, factor); });
    }
    using WeightDot = hwy::If<Format::kQuantized, F32Dot, ValueDot>;
    for (int row = 0; row < rows_; ++row) {
      prefetcher.Advance(int64_t{block.Tiles()} * kTileKeys * kSoftmaxWork);
      softmax_.template Weigh<WeightDot>(Scores(block, row), states_[row]);
    }
  }

  // outputs += weights x V
  HWY_INLINE void Accumulate(const KeyBlock& block,
                             Prefetcher& prefetcher) const {
    if constexpr (Format::kQuantized) {
      const auto* scales = reinterpret_cast<const float*>(
          block.base + call_.layout.tile().ValueScales());
      constexpr int kRun = kKeysPerWeightScale;
      for (int first = 0; first < block.keys.size(); first += kRun) {
        const int key = block.keys.begin + first;
        const KeyBlock run =
            block.Part(Intersect(block.keys, {key, key + kRun}));
        RowTerms terms[kMaxVtile];
        for (int row = 0; row < rows_; ++row) {
          terms[row] = QuantizeWeights<ValueDot>(
              scores_ + Index(row, first), Index(0, kPanelWidth), run.Tiles(),
              scales, run.tile_offsets);
        }
        AddValues(run, scores_ + Index(0, first), terms, prefetcher);
      }
    } else {
      AddValues(block, scores_, /*terms=*/nullptr, prefetcher);
    }
  }

  // Writes the normalised rows: to the caller, or to a split task's slot.
  HWY_INLINE void Finish() const {
    for (int row = 0; row < rows_; ++row) {
      const QueryIndex query = states_[row].query;
      const SoftmaxState state = softmax_.Result(states_[row]);
      const float sum = Softmax::SumOfWeights(states_[row]);
      const float factor = sum == 0 ? 0 : 1 / sum;
      if (task_.splits == 1) {
        WriteOutput(row,
                    factor * FinishState(call_, task_.sequence, query, state),
                    RowOf(call_, call_.operands.out, task_.sequence, query));
      } else {
        const Partials& partials = call_.partials;
        const size_t index =
            partials.RowIndex(task_.first_slot + task_.split, first_ + row);
        partials.states[index] = state;
        WriteOutput(row, factor, partials.out + index * call_.problem.v_dim);
      }
    }
  }

 private:
  HWY_INLINE ptrdiff_t Index(int row, int column) const {
    return PanelIndex(rows_, column) + ptrdiff_t{row} * kPanelWidth;
  }

  HWY_INLINE ScoreRow Scores(const KeyBlock& block, int row) const {
    return {scores_ + Index(row, 0), Index(0, kPanelWidth), block.keys.begin,
            block.Tiles()};
  }

  // Steps through the heads and tokens, which saves a division per row.
  template <class Visit>
  HWY_INLINE void ForEachQuery(const Visit& visit) const {
    const int group = call_.problem.GroupSize();
    const int first_head = task_.kv_head * group;
    QueryIndex query = Locate(call_.problem, task_, first_);
    for (int row = 0; row < rows_; ++row) {
      visit(row, query);
      if (++query.head == first_head + group) {
        query = {first_head, query.token + 1};
      }
    }
  }

  HWY_INLINE void PackQuery(int row, const float* q) const {
    const Problem& problem = call_.problem;
    if constexpr (Format::kQuantized) {
      const HeadStatistics<const float> statistics(
          call_.cache, call_.layout, task_.sequence, task_.kv_head);
      query_terms_[row] = QuantizeQuery<KeyDot>(
          q, problem.head_dim, statistics,
          reinterpret_cast<float*>(queries_ + Index(row, 0)),
          Index(0, kPanelWidth));
    } else {
      const int head_dim = problem.head_dim;
      for (int column = 0; column < head_dim; column += Lanes()) {
        const int in_panel = column % kPanelWidth;
        KeyDot::StoreLeft(LoadPadded(q, column, head_dim),
                          queries_ + Index(row, column - in_panel), in_panel);
      }
    }
  }

  HWY_INLINE void AddValues(const KeyBlock& block, const float* weights,
                            const RowTerms* terms,
                            Prefetcher& prefetcher) const {
    const int v_dim = call_.problem.v_dim;
    const int block_d = call_.config.block_d;
    for (int d = 0; d < v_dim; d += block_d) {
      Multiply<ValueDot>(
          rows_,
          {.left = reinterpret_cast<const Word*>(weights),
           .right = block.base + block.values_offset,
           .depth_offsets = block.tile_offsets,
           .column_offsets = &kPieceOffsets<ValueDot>[d / kPanelWidth],
           .out = outputs_ + Index(0, d),
           .depth = block.keys.size(),
           .columns = std::min(block_d, v_dim - d),
           .accumulate = true,
           .terms = terms},
          prefetcher);
    }
  }

  HWY_INLINE void ScaleOutput(int row, VF factor) const {
    const int v_dim = call_.problem.v_dim;
    for (int column = 0; column < v_dim; column += Lanes()) {
      float* sums = outputs_ + Index(row, column);
      hn::Store(hn::Mul(hn::Load(DF(), sums), factor), DF(), sums);
    }
  }

  // A factor of zero gives zeros, even if a hidden value was not finite.
  HWY_INLINE void WriteOutput(int row, float factor, float* out) const {
    const int v_dim = call_.problem.v_dim;
    if (factor == 0) return void(std::fill_n(out, v_dim, 0));
    const auto scaled = [&](int column) HWY_ATTR {
      return hn::Mul(hn::Load(DF(), outputs_ + Index(row, column)),
                     hn::Set(DF(), factor));
    };
    int column = 0;
    for (; column + Lanes() <= v_dim; column += Lanes()) {
      hn::StoreU(scaled(column), DF(), out + column);
    }
    if (column < v_dim) {
      hn::StoreN(scaled(column), DF(), out + column, v_dim - column);
    }
  }

  const Call& call_;
  const Task& task_;
  const Softmax& softmax_;
  int first_;
  int rows_;
  RowState* states_;
  Word* queries_;
  RowTerms* query_terms_;
  float* scores_;
  float* outputs_;
};

}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ATTUNE_KERNELS_CPU_ROW_TILE_INL_H_
