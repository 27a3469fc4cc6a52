#ifndef ATTUNE_KERNELS_CPU_PREFETCHER_H_
#define ATTUNE_KERNELS_CPU_PREFETCHER_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "hwy/base.h"
#include "kernels/cpu/cache_layout.h"
#include "kernels/cpu/call.h"

namespace attune::cpu {

// Fetches the next block of tiles while the current one is multiplied. The
// innermost loop takes a Step each time round: bursts of prefetches stall the
// core, and cost decode up to a third.
//
// Each stream walks its own run of tiles. A step fetches at kCursors places,
// which are neighbouring lines if there are fewer streams than that.
class Prefetcher {
  static constexpr int kCursors = kMaxPrefetchStreams;

 public:
  // Fetches nothing new.
  explicit Prefetcher(const Scratch& scratch)
      : turn_(scratch.prefetch_route), idle_(turn_) {
    CloseRoute();
  }

  // Spreads the tiles of `keys` over about `work` multiply-adds. Only the first
  // `cursors` need take steps.
  Prefetcher(const Call& call, const Task& task, KeyRange keys, int64_t work,
             int cursors, const Scratch& scratch)
      : turn_(scratch.prefetch_route), idle_(turn_) {
    const Problem& problem = call.problem;
    const int tiles = DivCeil(keys.size(), kTileKeys);
    const auto key_of = [&](int tile) { return keys.begin + tile * kTileKeys; };
    const int streams = std::min(call.config.prefetch_streams, cursors);
    if (call.cache) {
      tile_bytes_ = call.layout.tile().Words() * ptrdiff_t{sizeof(Word)};
      PlanRoute(tiles, streams, cursors, work, [&](int tile) {
        return call.cache + call.layout.TileOffset(task.sequence, task.kv_head,
                                                   key_of(tile));
      });
    } else if (HasDenseRows(call)) {
      // K and V count as tiles of their own.
      const ptrdiff_t bytes = BytesPerValue(problem.kv_dtype);
      tile_bytes_ =
          bytes * kTileKeys * std::max(problem.head_dim, problem.v_dim);
      PlanRoute(2 * tiles, streams, cursors, work, [&](int tile) {
        return PlainRow(call, tile < tiles ? call.plain.k : call.plain.v, task,
                        key_of(tile % tiles));
      });
    }
    CloseRoute();
  }

  // The same for runs of `bytes` bytes that begin at start_of(run). `route` is
  // memory for kMaxPrefetchStreams * (runs + 1) places.
  template <class StartOf>
  HWY_INLINE Prefetcher(const char** route, int runs, ptrdiff_t bytes,
                        int streams, int64_t work, const StartOf& start_of)
      : turn_(route), idle_(turn_), tile_bytes_(bytes) {
    PlanRoute(runs, streams, kCursors, work, start_of);
    CloseRoute();
  }

  // The bytes to move on by in a step that stands for this much work.
  HWY_INLINE ptrdiff_t Stride(int64_t work) const {
    constexpr int64_t kAlmostOne = (int64_t{1} << kRateBits) - 1;
    return std::min((rate_ * work + kAlmostOne) >> kRateBits, full_stride_);
  }

  bool CanStep(ptrdiff_t stride) const { return stride <= full_stride_; }

  // Call this every few steps. Those in between may run past their tiles, which
  // is harmless and usually useful. Sets `stride` to zero when all is fetched.
  HWY_INLINE void Turn(ptrdiff_t& stride) {
    if (HWY_LIKELY(position_ < 0)) return;
    position_ -= tile_bytes_;
    turn_ += kCursors;
    LoadTurn();
    if (turn_ == idle_) {
      position_ = -1;
      rate_ = stride = 0;
    }
  }

  template <int kUsed = kCursors>
  HWY_INLINE void Step(ptrdiff_t stride) {
    for (int i = 0; i < kUsed; ++i) {
      // Into the second-level cache, as a block is larger than the first.
      __builtin_prefetch(ends_[i] + position_, /*rw=*/0, /*locality=*/2);
    }
    position_ += stride;
  }

  // Fetches at once what goes with this much work outside the products.
  HWY_INLINE void Advance(int64_t work) {
    ptrdiff_t stride = full_stride_;
    for (int64_t bytes = rate_ * work >> kRateBits; bytes > 0 && stride != 0;
         bytes -= stride) {
      Turn(stride);
      Step(stride);
    }
  }

 private:
  static constexpr ptrdiff_t kLine = 64;
  static constexpr int kRateBits = 24;

  template <class StartOf>
  HWY_INLINE void PlanRoute(int tiles, int streams, int cursors, int64_t work,
                            const StartOf& start_of) {
    if (tiles == 0) return;
    while (streams > tiles) streams /= 2;
    const int turns = DivCeil(tiles, streams);
    full_stride_ = cursors / streams * kLine;
    for (int turn = 0; turn < turns; ++turn) {
      for (int stream = 0; stream < streams; ++stream) {
        const void* start =
            start_of(std::min(stream * turns + turn, tiles - 1));
        for (ptrdiff_t line = 0; line < full_stride_; line += kLine) {
          *idle_++ = static_cast<const char*>(start) + tile_bytes_ + line;
        }
      }
      for (int i = cursors; i < kCursors; ++i, ++idle_) *idle_ = idle_[-1];
    }
    position_ = -tile_bytes_;
    rate_ = (turns * tile_bytes_ << kRateBits) / std::max<int64_t>(work, 1);
  }

  // Adds a last turn that aims at the route itself, which is in cache. An
  // invalid address would cost a page walk.
  HWY_INLINE void CloseRoute() {
    std::fill_n(idle_, kCursors, reinterpret_cast<const char*>(idle_) + 1);
    LoadTurn();
  }

  HWY_INLINE void LoadTurn() {
    for (int i = 0; i < kCursors; ++i) ends_[i] = turn_[i];
  }

  // The route has, for each turn, where each cursor's tile ends.
  const char** turn_;
  const char** idle_;
  const char* ends_[kCursors] = {};
  ptrdiff_t position_ = -1;  // Counts up to the tiles' ends.
  int64_t rate_ = 0;  // A stream's bytes per multiply-add, in fixed point.
  ptrdiff_t tile_bytes_ = 0;
  int64_t full_stride_ = 0;  // Skips no line.
};

}  // namespace attune::cpu

#endif  // ATTUNE_KERNELS_CPU_PREFETCHER_H_
