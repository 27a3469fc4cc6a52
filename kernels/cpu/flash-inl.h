// The flash kernel: key blocks outside, register tiles of rows inside, and an
// online softmax. A block comes from memory once and then from cache.

#if defined(ATTUNE_KERNELS_CPU_FLASH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ATTUNE_KERNELS_CPU_FLASH_INL_H_
#undef ATTUNE_KERNELS_CPU_FLASH_INL_H_
#else
#define ATTUNE_KERNELS_CPU_FLASH_INL_H_
#endif

#include <algorithm>
#include <cstddef>

#include "hwy/highway.h"
#include "kernels/cpu/call.h"
#include "kernels/cpu/format-inl.h"
#include "kernels/cpu/key_block-inl.h"
#include "kernels/cpu/prefetcher.h"
#include "kernels/cpu/row_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {

// Empty from the task's end on.
HWY_INLINE KeyRange BlockAt(const Call& call, const Task& task, int key) {
  return Intersect(task.keys, {key, key + call.config.block_n});
}

// Fetches the block that follows `keys`, in this task or the next, while they
// are worked on.
HWY_INLINE Prefetcher PrefetchAfter(const Call& call, const Task& task,
                                    const Task* next, KeyRange keys,
                                    int cursors, const Scratch& scratch) {
  const int64_t work =
      int64_t{task.rows} * RoundUp(keys.size(), kTileKeys) *
      (call.problem.head_dim + kSoftmaxWork + call.problem.v_dim);
  if (keys.end < task.keys.end || !next) {
    return {call, task, BlockAt(call, task, keys.end), work, cursors, scratch};
  }
  return {call, *next,   BlockAt(call, *next, next->keys.begin),
          work, cursors, scratch};
}

template <class Format>
HWY_NOINLINE void Flash(const Call& call, const Task& task, Lookahead lookahead,
                        const Scratch& scratch, BlockSource block_of) {
  using Rows = RowTile<Format>;
  const typename Rows::Softmax softmax(ScoreUnit(call));
  const int block_n = call.config.block_n;
  const int vtile = RowsPerTile(task, call.config);

  if (!lookahead.prefetched) {
    Prefetcher(call, task, BlockAt(call, task, task.keys.begin),
               /*work=*/1, kMaxPrefetchStreams, scratch)
        .Advance(1);
  }
  // Rows start with the first block and finish with the last, while they are
  // in the nearest cache.
  int key = task.keys.begin;
  do {
    const KeyRange keys = BlockAt(call, task, key);
    const bool is_last = keys.end >= task.keys.end;
    const KeyBlock block = block_of(call, task, keys, scratch);
    auto prefetcher =
        PrefetchAfter(call, task, lookahead.next, keys,
                      CursorsFor<typename Format::KeyDot>(vtile), scratch);
    for (int row = 0; row < task.rows; row += vtile) {
      const Rows rows(call, task, scratch, softmax, row,
                      std::min(vtile, task.rows - row));
      if (key == task.keys.begin) rows.Start();
      if (const KeyRange visible = Intersect(keys, rows.Keys());
          !visible.empty()) {
        const KeyBlock part = block.Part(visible);
        rows.Score(part, prefetcher);
        rows.Modify(part);
        rows.Mask(part);
        rows.UpdateSoftmax(part, prefetcher);
        rows.Accumulate(part, prefetcher);
      }
      if (is_last) rows.Finish();
    }
    key += block_n;
  } while (key < task.keys.end);
}

inline void FlashF32(const Call& call, const Task& task, Lookahead lookahead,
                     const Scratch& scratch) {
  Flash<F32Format>(call, task, lookahead, scratch,
                   call.cache ? &LookUpBlock : &PackBlock<DType::kF32, float>);
}

template <class Format, DType kDType, class Half>
void FlashHalf(const Call& call, const Task& task, Lookahead lookahead,
               const Scratch& scratch) {
  using Dot = Format::KeyDot;
  if constexpr (Dot::kParts == 2) {
    if (task.rows >= kMinRowsToWidenBlocks) {
      return Flash<WidenedFormat>(
          call, task, lookahead, scratch,
          call.cache ? &WidenBlock<Dot> : &PackBlock<DType::kF32, Half>);
    }
  }
  Flash<Format>(call, task, lookahead, scratch,
                call.cache ? &LookUpBlock : &PackBlock<kDType, Half>);
}

inline void FlashInt8(const Call& call, const Task& task, Lookahead lookahead,
                      const Scratch& scratch) {
  Flash<Int8Format>(call, task, lookahead, scratch, &LookUpBlock);
}

}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ATTUNE_KERNELS_CPU_FLASH_INL_H_
