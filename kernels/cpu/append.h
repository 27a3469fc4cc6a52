// Writes and clears the tiles of a cache, whose caller has checked the ranges.

#ifndef ATTUNE_KERNELS_CPU_APPEND_H_
#define ATTUNE_KERNELS_CPU_APPEND_H_

#include <string_view>

#include "attune/executor.h"
#include "attune/kv_cache.h"
#include "kernels/cpu/cache_layout.h"
#include "kernels/positions.h"

namespace attune::cpu {

struct Appending {
  const CacheShape& shape;
  CacheLayout layout;
  Word* words;
  int sequence;
  KeyRange keys;
  Tensor<const float> k;  // From the first of `keys` on.
  Tensor<const float> v;
  bool fits_statistics;
  BeforePacking before_packing;
};

void Append(const Appending& appending, Executor& executor,
            std::string_view target);

// Zeroes the slots of a tile from `slot` on.
void ClearSlots(DType dtype, const TileLayout& layout, Word* tile, int slot);

}  // namespace attune::cpu

#endif  // ATTUNE_KERNELS_CPU_APPEND_H_
