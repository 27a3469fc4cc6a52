// How an int8 cache centres and scales each channel of its keys. Real keys have
// large constant offsets and outlier channels, which would use up the 8 bits.

#ifndef ATTUNE_KERNELS_CPU_KEY_STATISTICS_H_
#define ATTUNE_KERNELS_CPU_KEY_STATISTICS_H_

#include <cstddef>

#include "attune/kv_cache.h"
#include "kernels/cpu/cache_layout.h"

namespace attune::cpu {

// Rows of the caller's array. The stride counts elements.
template <class T>
struct StridedRows {
  const T* operator[](ptrdiff_t row) const { return data + row * stride; }

  const T* data;
  ptrdiff_t stride;
};

// One head's part of a sequence's statistics, which are rows of
// [kv_heads, head_dim] floats.
template <class Float>
struct HeadStatistics {
  HeadStatistics() = default;
  template <class CacheWord>
  HeadStatistics(CacheWord* cache, const CacheLayout& layout, int sequence,
                 int kv_head)
      : stride(layout.StatisticsStride()),
        centre(reinterpret_cast<Float*>(
            cache + layout.StatisticsOffset(sequence, kv_head))),
        spread(centre + stride),
        inverse_spread(spread + stride),
        first_keys(inverse_spread + stride) {}

  ptrdiff_t stride = 0;
  Float* centre = nullptr;
  Float* spread = nullptr;
  Float* inverse_spread = nullptr;
  // The first tile's keys as they were given. A few keys say little about the
  // rest, so until that tile is full each append fits and packs them anew.
  Float* first_keys = nullptr;
};

// Fits the statistics to `held` of the first keys and `count` new ones, and
// adds to the first keys. The bits depend on no Highway target.
void FitStatistics(const HeadStatistics<float>& statistics, int head_dim,
                   int held, StridedRows<float> keys, int count);

// Whether every centre is finite, and every spread has a finite inverse.
bool AreUsable(KeyStatistics statistics, ptrdiff_t channels);

// Copies those of all heads. `first_head` is head 0's part of the sequence's.
void CopyStatistics(KeyStatistics given,
                    const HeadStatistics<float>& first_head);

}  // namespace attune::cpu

#endif  // ATTUNE_KERNELS_CPU_KEY_STATISTICS_H_
