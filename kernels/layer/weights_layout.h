// Packed weights: a panel for each 16 rows, laid out as a tile's K is in
// cache_layout.h, but as deep as the matrix is wide. Padding is zero.

#ifndef ATTUNE_KERNELS_LAYER_WEIGHTS_LAYOUT_H_
#define ATTUNE_KERNELS_LAYER_WEIGHTS_LAYOUT_H_

#include <cstddef>

#include "attune/product.h"
#include "kernels/cpu/cache_layout.h"

namespace attune::cpu {

class WeightsLayout {
 public:
  constexpr explicit WeightsLayout(const WeightsShape& shape)
      : column_words_(kPanelWidth * BytesPerValue(shape.dtype) /
                      int{sizeof(Word)}),
        panel_words_(column_words_ * RoundUp(shape.columns, kPanelWidth)) {}

  // In words. The row starts a panel, and the column is even.
  constexpr ptrdiff_t Offset(int row, int column) const {
    return row / kPanelWidth * panel_words_ + column * column_words_;
  }

 private:
  ptrdiff_t column_words_;
  ptrdiff_t panel_words_;
};

}  // namespace attune::cpu

#endif  // ATTUNE_KERNELS_LAYER_WEIGHTS_LAYOUT_H_
