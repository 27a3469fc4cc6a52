// The arguments of the register-tile routine in tile_product-inl.h.

#ifndef ATTUNE_KERNELS_CPU_TILE_PRODUCT_H_
#define ATTUNE_KERNELS_CPU_TILE_PRODUCT_H_

#include <cstddef>

#include "kernels/cpu/call.h"
#include "kernels/cpu/prefetcher.h"

namespace attune::cpu {

// Where `column` of row 0 lies in a matrix of `rows` rows.
constexpr ptrdiff_t PanelIndex(int rows, int column) {
  const auto unsigned_column = static_cast<size_t>(column);
  return static_cast<ptrdiff_t>(unsigned_column / kPanelWidth * rows *
                                    kPanelWidth +
                                unsigned_column % kPanelWidth);
}

// out = left x right, or out += left x right. The right matrix is cut into
// pieces of 16 x 16 values, and piece (i, j) starts at
// right + depth_offsets[i] + column_offsets[j].
struct Product {
  const Word* left;
  const Word* right;
  const ptrdiff_t* depth_offsets;
  const ptrdiff_t* column_offsets;
  float* out;
  int depth;    // Values summed over.
  int columns;  // Rounded up to whole vectors in `out`.
  bool accumulate;
  // For int8: one for each row, and in Q x K how far the columns' scales lie
  // from their first words.
  const RowTerms* terms = nullptr;
  ptrdiff_t column_scales = 0;
};

using MultiplyKernel = void (*)(int rows, const Product& product,
                                Prefetcher& prefetcher);

}  // namespace attune::cpu

#endif  // ATTUNE_KERNELS_CPU_TILE_PRODUCT_H_
