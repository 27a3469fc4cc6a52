// The packed KV cache, in 32-bit words. A word holds one f32, or two bf16 or
// four int8 that are neighbours along the axis that the product sums over.
//
// A tile holds 16 keys of one head:
//   K  [head_dim / pack][16 keys]
//   V  [v_dim / 16][16 keys / pack][16 columns]
// Both are panels: matrices 16 words wide, whose rows are one cache line and a
// whole number of vectors. Unused slots and padding are zero.
//
// f16 has no dot product, and its conversions take adjacent values. So a row
// holds the first value of each pair, and then the second.
//
// int8 adds two rows of f32: each key's scale, and each value's. K is stored
// plus 128, because x86 multiplies unsigned by signed bytes.

#ifndef ATTUNE_KERNELS_CPU_CACHE_LAYOUT_H_
#define ATTUNE_KERNELS_CPU_CACHE_LAYOUT_H_

#include <cstddef>
#include <cstdint>

#include "attune/kv_cache.h"
#include "kernels/arithmetic.h"

namespace attune::cpu {

using Word = uint32_t;

inline constexpr int kPanelWidth = 16;
inline constexpr int kTileKeys = kPanelWidth;

struct TileLayout {
  constexpr TileLayout(DType dtype, int head_dim, int v_dim)
      : pack(static_cast<int>(sizeof(Word)) / BytesPerValue(dtype)),
        k_depth(DivCeil(head_dim, pack)),
        v_depth(kTileKeys / pack),
        v_panels(DivCeil(v_dim, kPanelWidth)),
        scale_rows(dtype == DType::kInt8 ? 2 : 0) {}

  constexpr ptrdiff_t ValuePanelOffset(int panel) const {
    return ptrdiff_t{k_depth + panel * v_depth} * kPanelWidth;
  }
  constexpr ptrdiff_t KeyScales() const { return ValuePanelOffset(v_panels); }
  constexpr ptrdiff_t ValueScales() const { return KeyScales() + kTileKeys; }
  constexpr ptrdiff_t Words() const {
    return KeyScales() + ptrdiff_t{scale_rows} * kTileKeys;
  }

  int pack;     // Values per word.
  int k_depth;  // Rows of the K panel.
  int v_depth;  // Rows of a V panel.
  int v_panels;
  int scale_rows;
};

// Memory is [extents][kv_heads][tiles], and then int8's statistics by sequence.
// An extent is a page, or else all of a sequence.
class CacheLayout {
 public:
  // Only TileOffset reads the block table, which is null unless it is paged.
  constexpr explicit CacheLayout(const CacheShape& shape,
                                 const int* block_table = nullptr)
      : tile_(shape.dtype, shape.head_dim,
              shape.v_dim != 0 ? shape.v_dim : shape.head_dim),
        tile_words_(tile_.Words()),
        block_table_(block_table),
        kv_heads_(shape.kv_heads),
        head_dim_(shape.head_dim) {
    const bool paged = shape.kind == CacheKind::kPaged;
    // A ring's spare tile is the one that Append clears as it starts on it.
    tiles_per_extent_ =
        DivCeil(paged ? shape.page_size : shape.capacity, kTileKeys) +
        (shape.kind == CacheKind::kRing ? 1 : 0);
    table_stride_ = paged ? DivCeil(shape.capacity, shape.page_size) : 0;
    statistics_ = ptrdiff_t{paged ? shape.pages : shape.sequences} * kv_heads_ *
                  tiles_per_extent_ * tile_words_;
    if (shape.dtype == DType::kInt8) {
      statistics_words_ =
          RoundUp<ptrdiff_t>(kStatisticsRows * StatisticsStride(), kPanelWidth);
    }
  }
  explicit CacheLayout(const KvCache& cache)
      : CacheLayout(cache.shape(), cache.block_table()) {}

  constexpr const TileLayout& tile() const { return tile_; }
  constexpr ptrdiff_t table_stride() const { return table_stride_; }

  // The tile look-up: where the tile that holds `key` starts, in words. The
  // kinds of cache differ in nothing else.
  constexpr ptrdiff_t TileOffset(int sequence, int kv_head, int key) const {
    const unsigned tile = static_cast<unsigned>(key) / kTileKeys;
    const ptrdiff_t extent =
        block_table_
            ? block_table_[sequence * table_stride_ + tile / tiles_per_extent_]
            : sequence;
    return ((extent * kv_heads_ + kv_head) * tiles_per_extent_ +
            tile % tiles_per_extent_) *
           tile_words_;
  }

  // See key_statistics.h.
  static constexpr int kStatisticsRows = 3 + kTileKeys;
  constexpr ptrdiff_t StatisticsStride() const {
    return ptrdiff_t{kv_heads_} * head_dim_;
  }
  constexpr ptrdiff_t StatisticsOffset(int sequence, int kv_head = 0) const {
    return statistics_ + sequence * statistics_words_ +
           ptrdiff_t{kv_head} * head_dim_;
  }

 private:
  TileLayout tile_;
  ptrdiff_t tile_words_;
  const int* block_table_;
  int kv_heads_;
  int head_dim_;
  unsigned tiles_per_extent_ = 0;
  ptrdiff_t table_stride_ = 0;
  ptrdiff_t statistics_ = 0;
  ptrdiff_t statistics_words_ = 0;
};

}  // namespace attune::cpu

#endif  // ATTUNE_KERNELS_CPU_CACHE_LAYOUT_H_
