// The entry points that are compiled once per Highway target.

#ifndef ATTUNE_KERNELS_CPU_TARGET_KERNELS_H_
#define ATTUNE_KERNELS_CPU_TARGET_KERNELS_H_

#include <array>
#include <cstddef>
#include <string_view>

#include "attune/kv_cache.h"
#include "attune/problem.h"
#include "kernels/cpu/cache_layout.h"
#include "kernels/cpu/call.h"
#include "kernels/cpu/key_statistics.h"
#include "kernels/cpu/tile_product.h"

namespace attune::cpu {

// What to pack into a tile, from `slot` on. With no `v`, only K is rewritten.
template <class T>
struct TileRows {
  int head_dim;
  int v_dim;
  StridedRows<T> k;
  StridedRows<T> v = {};
  int slot = 0;
  int count;
  int ahead = 0;  // Rows after these, to prefetch meanwhile.
  HeadStatistics<const float> statistics = {};  // For int8.
};

struct DTypeKernels {
  void (*pack_tile)(const TileRows<float>& rows, Word* tile);
  TaskKernel flash;
  TaskKernel three_pass;
  MultiplyKernel multiply;  // Rows of queries by packed keys.
  // Whether the target must widen this dtype to f32 before it multiplies.
  bool widens;
  int max_vtile;
};

struct TargetKernels {
  const DTypeKernels& For(DType dtype) const {
    return by_dtype[static_cast<size_t>(dtype)];
  }

  std::string_view name;
  int default_prefetch_streams;
  std::array<DTypeKernels, 4> by_dtype;
};

// The named target's kernels, or the best target's if this CPU cannot run it.
const TargetKernels& KernelsFor(std::string_view target);

}  // namespace attune::cpu

#endif  // ATTUNE_KERNELS_CPU_TARGET_KERNELS_H_
