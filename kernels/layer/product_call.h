// What the products hand to their kernel.

#ifndef ATTUNE_KERNELS_LAYER_PRODUCT_CALL_H_
#define ATTUNE_KERNELS_LAYER_PRODUCT_CALL_H_

#include <cstddef>

#include "attune/product.h"
#include "kernels/cpu/target_kernels.h"

namespace attune::cpu {

// Some tokens times some rows of the weights, over all columns.
struct ProductTask {
  int first_token = 0;
  int tokens = 0;
  int first_row = 0;  // Starts a panel.
  int rows = 0;       // Zero if there is no such task.
};

// A worker's memory. The matrices are made of panels: see tile_product-inl.h.
struct ProductScratch {
  Word* tokens;    // A task's, in all columns.
  float* sums;     // [matrices][block_m * block_n]
  float* widened;  // A block of weights. Null unless blocks are widened.
  ptrdiff_t* depth_offsets;
  ptrdiff_t* column_offsets;
  const char** prefetch_route;
};

struct ProductCall {
  ProductShape shape() const { return {weights[0]->shape(), x.tokens(), form}; }

  ProductForm form;
  const Weights* weights[2];
  ProductConfig config;
  Activations x;
  Matrix<float> out[2] = {};
  Matrix<BFloat16> gated = {};
  MultiplyKernel multiply = nullptr;  // For the blocks, widened or not.
};

constexpr int MatricesOf(ProductForm form) {
  return form == ProductForm::kSingle ? 1 : 2;
}

// If `has_tokens`, the last task on this scratch had the same ones. `next`
// probably runs after this one.
using ProductKernel = void (*)(const ProductCall& call, const ProductTask& task,
                               bool has_tokens, const ProductTask& next,
                               const ProductScratch& scratch);

}  // namespace attune::cpu

#endif  // ATTUNE_KERNELS_LAYER_PRODUCT_CALL_H_
