// One task of a product. Tokens take the place of attention's queries in the
// register-tile routine, and the weights that of its keys.

#if defined(ATTUNE_KERNELS_LAYER_PRODUCT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ATTUNE_KERNELS_LAYER_PRODUCT_INL_H_
#undef ATTUNE_KERNELS_LAYER_PRODUCT_INL_H_
#else
#define ATTUNE_KERNELS_LAYER_PRODUCT_INL_H_
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "hwy/cache_control.h"
#include "hwy/highway.h"
#include "kernels/cpu/dot-inl.h"
#include "kernels/cpu/prefetcher.h"
#include "kernels/layer/elementwise-inl.h"
#include "kernels/layer/product_call.h"
#include "kernels/layer/weights_layout.h"

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {

template <class Dot>
class ProductRun {
 public:
  HWY_INLINE ProductRun(const ProductCall& call, const ProductTask& task,
                        const ProductScratch& scratch)
      : call_(call),
        task_(task),
        scratch_(scratch),
        layout_(call.weights[0]->shape()),
        columns_(call.x.columns()),
        padded_columns_(RoundUp(columns_, kPanelWidth)),
        block_d_(call.config.block_d),
        tile_tokens_(
            DivCeil(task.tokens, DivCeil(task.tokens, call.config.vtile))) {}

  HWY_INLINE void Run(bool has_tokens, const ProductTask& next) const {
    if (!has_tokens) {
      call_.x.f32.data ? PackTokens(call_.x.f32) : PackTokens(call_.x.bf16);
    }
    SetOffsets();
    const int matrices = MatricesOf(call_.form);
    for (int matrix = 0; matrix < matrices; ++matrix) {
      for (int column = 0; column < columns_; column += block_d_) {
        const Block block{task_, matrix, column};
        MultiplyBlock(block, column + block_d_ < columns_
                                 ? Block{task_, matrix, column + block_d_}
                             : matrix + 1 < matrices
                                 ? Block{task_, matrix + 1, 0}
                                 : Block{next, 0, 0});
      }
    }
    if (call_.form == ProductForm::kGated) return StoreGated();
    for (int matrix = 0; matrix < matrices; ++matrix) StoreSums(matrix);
  }

 private:
  // Up to block_d columns of a task's weights.
  struct Block {
    const ProductTask& task;
    int matrix;
    int column;
  };

  HWY_INLINE int DepthOf(const Block& block) const {
    return std::min(block_d_, columns_ - block.column);
  }
  HWY_INLINE const Word* PanelOf(const Block& block, int panel) const {
    return call_.weights[block.matrix]->words() +
           layout_.Offset(block.task.first_row + panel * kPanelWidth,
                          block.column);
  }
  HWY_INLINE float* SumsOf(int matrix, int token) const {
    return scratch_.sums + ptrdiff_t{matrix * call_.config.block_m + token} *
                               call_.config.block_n;
  }

  // Calls visit(the tile's first token in the task, its tokens).
  template <class Visit>
  HWY_INLINE void ForEachTile(const Visit& visit) const {
    for (int first = 0; first < task_.tokens; first += tile_tokens_) {
      visit(first, std::min(tile_tokens_, task_.tokens - first));
    }
  }

  template <class T>
  HWY_INLINE void PackTokens(Matrix<const T> x) const {
    const int columns = columns_;
    ForEachTile([&](int first, int tokens) ATTUNE_INLINED {
      for (int i = 0; i < tokens; ++i) {
        const auto* row = reinterpret_cast<const LaneOf<T>*>(
            x.Row(task_.first_token + first + i));
        Word* to = scratch_.tokens + first * padded_columns_ +
                   ptrdiff_t{i} * kPanelWidth;
        for (int column = 0; column < columns; column += kPanelWidth) {
          for (int lane = 0; lane < kPanelWidth; lane += Lanes()) {
            Dot::StoreLeft(LoadPadded(row, column + lane, columns), to, lane);
          }
          to += ptrdiff_t{tokens} * kPanelWidth;
        }
      }
    });
  }

  HWY_INLINE void SetOffsets() const {
    const WeightsLayout layout =
        scratch_.widened ? WeightsLayout({DType::kF32, 0, block_d_}) : layout_;
    for (int i = 0; i * kPanelWidth < block_d_; ++i) {
      scratch_.depth_offsets[i] = layout.Offset(0, i * kPanelWidth);
    }
    for (int i = 0; i * kPanelWidth < task_.rows; ++i) {
      scratch_.column_offsets[i] = layout.Offset(i * kPanelWidth, 0);
    }
  }

  // The block as the register tile is to read it.
  HWY_INLINE const Word* Stage(const Block& block) const {
    if constexpr (Dot::kParts == 2) {
      if (!scratch_.widened) return PanelOf(block, 0);
      const ptrdiff_t words = layout_.Offset(0, RoundUp(DepthOf(block), 2));
      for (int panel = 0; panel * kPanelWidth < task_.rows; ++panel) {
        WidenRows<Dot>(PanelOf(block, panel), words,
                       scratch_.widened + scratch_.column_offsets[panel]);
      }
      return reinterpret_cast<const Word*>(scratch_.widened);
    }
    return PanelOf(block, 0);
  }

  HWY_INLINE void MultiplyBlock(const Block& block, const Block& next) const {
    const int depth = DepthOf(block);
    Prefetcher prefetcher(
        scratch_.prefetch_route, DivCeil(next.task.rows, kPanelWidth),
        layout_.Offset(0, RoundUp(DepthOf(next), 2)) * ptrdiff_t{sizeof(Word)},
        call_.config.prefetch_streams,
        int64_t{task_.tokens} * task_.rows * depth,
        [&](int panel) HWY_ATTR { return PanelOf(next, panel); });
    const Word* const right = Stage(block);
    ForEachTile([&](int first, int tokens) ATTUNE_INLINED {
      call_.multiply(tokens,
                     {.left = scratch_.tokens + first * padded_columns_ +
                              ptrdiff_t{block.column} * tokens,
                      .right = right,
                      .depth_offsets = scratch_.depth_offsets,
                      .column_offsets = scratch_.column_offsets,
                      .out = SumsOf(block.matrix, first),
                      .depth = depth,
                      .columns = task_.rows,
                      .accumulate = block.column != 0},
                     prefetcher);
    });
  }

  // Calls store(the token's part of `out`, a place in it, how far the sums for
  // that place lie from a matrix's first).
  template <class T, class Store>
  HWY_INLINE void ForEachOutput(Matrix<T> out, const Store& store) const {
    ForEachTile([&](int first, int tokens) ATTUNE_INLINED {
      for (int i = 0; i < tokens; ++i) {
        T* const row = out.Row(task_.first_token + first + i) + task_.first_row;
        const ptrdiff_t start = ptrdiff_t{first} * call_.config.block_n +
                                ptrdiff_t{i} * kPanelWidth;
        ForEachPlace(0, task_.rows, [&](auto at) ATTUNE_INLINED {
          store(row, at,
                start + PanelIndex(tokens, static_cast<int>(at.first)));
        });
      }
    });
  }

  HWY_INLINE void StoreSums(int matrix) const {
    const float* const sums = SumsOf(matrix, 0);
    const bool streams = call_.config.streaming_stores;
    ForEachOutput(call_.out[matrix],
                  [&](float* row, auto at, ptrdiff_t index) ATTUNE_INLINED {
                    const VF values = hn::Load(DF(), sums + index);
                    if (streams && at.count == 0 && hn::IsAligned(DF(), row)) {
                      hn::Stream(values, DF(), row + at.first);
                    } else {
                      at.Store(values, row);
                    }
                  });
    if (streams) hwy::FlushStream();
  }

  HWY_INLINE void StoreGated() const {
    const float* const gates = SumsOf(0, 0);
    const float* const ups = SumsOf(1, 0);
    ForEachOutput(call_.gated,
                  [&](BFloat16* row, auto at, ptrdiff_t index) ATTUNE_INLINED {
                    at.Store(hn::Mul(GeluOf(hn::Load(DF(), gates + index)),
                                     hn::Load(DF(), ups + index)),
                             row);
                  });
  }

  const ProductCall& call_;
  ProductTask task_;
  ProductScratch scratch_;
  WeightsLayout layout_;
  int columns_;
  ptrdiff_t padded_columns_;
  int block_d_;
  int tile_tokens_;
};

template <class Dot>
void RunProduct(const ProductCall& call, const ProductTask& task,
                bool has_tokens, const ProductTask& next,
                const ProductScratch& scratch) {
  ProductRun<Dot>(call, task, scratch).Run(has_tokens, next);
}

}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ATTUNE_KERNELS_LAYER_PRODUCT_INL_H_
