// The ways to get a block of keys as tiles: from the cache as they are,
// widened, or packed from the caller's plain arrays.

#if defined(ATTUNE_KERNELS_CPU_KEY_BLOCK_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ATTUNE_KERNELS_CPU_KEY_BLOCK_INL_H_
#undef ATTUNE_KERNELS_CPU_KEY_BLOCK_INL_H_
#else
#define ATTUNE_KERNELS_CPU_KEY_BLOCK_INL_H_
#endif

#include <algorithm>
#include <cstddef>

#include "hwy/highway.h"
#include "kernels/cpu/call.h"
#include "kernels/cpu/dot-inl.h"
#include "kernels/cpu/pack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {

// The tiles that hold a range of keys.
struct KeyBlock {
  KeyBlock Part(KeyRange part) const {
    const int skipped = (part.begin - keys.begin) / kTileKeys;
    return {base,
            tile_offsets + skipped,
            values_offset,
            {keys.begin + skipped * kTileKeys, part.end}};
  }
  int Tiles() const { return DivCeil(keys.size(), kTileKeys); }

  const Word* base;
  const ptrdiff_t* tile_offsets;
  ptrdiff_t values_offset;  // From a tile's start to its V.
  KeyRange keys;            // Starts on a tile.
};

using BlockSource = KeyBlock (*)(const Call& call, const Task& task,
                                 KeyRange keys, const Scratch& scratch);

inline KeyBlock LookUpBlock(const Call& call, const Task& task, KeyRange keys,
                            const Scratch& scratch) {
  ptrdiff_t* offset = scratch.tile_offsets;
  for (int key = keys.begin; key < keys.end; key += kTileKeys) {
    *offset++ = call.layout.TileOffset(task.sequence, task.kv_head, key);
  }
  return {call.cache, scratch.tile_offsets,
          call.layout.tile().ValuePanelOffset(0), keys};
}

// Copies 16-bit tiles to scratch as f32 tiles, K and V alike.
template <class Dot>
KeyBlock WidenBlock(const Call& call, const Task& task, KeyRange keys,
                    const Scratch& scratch) {
  const KeyBlock block = LookUpBlock(call, task, keys, scratch);
  auto* const widened = reinterpret_cast<float*>(scratch.tiles);
  float* to = widened;
  for (int tile = 0; tile < block.Tiles(); ++tile) {
    const Word* from = block.base + block.tile_offsets[tile];
    scratch.tile_offsets[tile] = to - widened;
    WidenRows<Dot>(from, call.layout.tile().Words(), to);
    to += 2 * call.layout.tile().Words();
  }
  return {scratch.tiles, scratch.tile_offsets, 2 * block.values_offset, keys};
}

// Packs the caller's rows of T into scratch, as tiles of kDType.
template <DType kDType, class T>
KeyBlock PackBlock(const Call& call, const Task& task, KeyRange keys,
                   const Scratch& scratch) {
  const Problem& problem = call.problem;
  const TileLayout layout(kDType, problem.head_dim, problem.v_dim);
  const auto rows_from = [&](const Tensor<const void>& array, int key) {
    return StridedRows<T>{
        static_cast<const T*>(PlainRow(call, array, task, key)),
        array.token_stride};
  };
  ptrdiff_t tile = 0;
  for (int key = keys.begin; key < keys.end; key += kTileKeys, ++tile) {
    scratch.tile_offsets[tile] = tile * layout.Words();
    PackTile<kDType, T>(
        {.head_dim = problem.head_dim,
         .v_dim = problem.v_dim,
         .k = rows_from(call.plain.k, key),
         .v = rows_from(call.plain.v, key),
         .count = std::min(kTileKeys, keys.end - key),
         .ahead = HasDenseRows(call) ? 0 : task.keys.end - key - kTileKeys},
        scratch.tiles + tile * layout.Words());
  }
  return {scratch.tiles, scratch.tile_offsets, layout.ValuePanelOffset(0),
          keys};
}

}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ATTUNE_KERNELS_CPU_KEY_BLOCK_INL_H_
