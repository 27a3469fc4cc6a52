// Arrays in the dtypes that the peers compute in.

#ifndef ATTUNE_BENCH_PEERS_ELEMENTS_H_
#define ATTUNE_BENCH_PEERS_ELEMENTS_H_

#include <array>
#include <cstddef>
#include <span>

#include "attune/buffer.h"
#include "attune/enums.h"

namespace attune::bench::peers {

inline constexpr std::array kPeerDTypes = {DType::kF32, DType::kBF16,
                                           DType::kF16};

constexpr size_t ElementBytes(DType dtype) {
  return dtype == DType::kF32 ? 4 : 2;
}

// Throws std::bad_alloc.
Buffer Allocate(size_t bytes);

// Both convert between `values` and the array's elements from `first` on.
void Store(std::span<const float> values, DType dtype, std::byte* array,
           size_t first, size_t stride = 1);
void Load(std::span<float> values, DType dtype, const std::byte* array,
          size_t first);

}  // namespace attune::bench::peers

#endif  // ATTUNE_BENCH_PEERS_ELEMENTS_H_
