// The layer library's entry points that are compiled once per Highway target.

#ifndef ATTUNE_KERNELS_LAYER_TARGET_OPS_H_
#define ATTUNE_KERNELS_LAYER_TARGET_OPS_H_

#include <cstddef>
#include <span>
#include <string_view>
#include <tuple>

#include "attune/rotation.h"
#include "kernels/layer/product_call.h"

namespace attune::cpu {

template <class In, class Weight, class Out>
using NormKernel = void (*)(const In* x, const Weight* weights, Out* out,
                            size_t size);

template <class In>
using NormsFrom =
    std::tuple<NormKernel<In, float, float>, NormKernel<In, float, BFloat16>,
               NormKernel<In, BFloat16, float>,
               NormKernel<In, BFloat16, BFloat16>>;

using PairKernel = void (*)(const Frequencies& frequencies, int position,
                            std::span<const Matrix<float>> matrices);

struct TargetOps {
  template <class In, class Weight, class Out>
  NormKernel<In, Weight, Out> Norm() const {
    return std::get<NormKernel<In, Weight, Out>>(
        std::get<NormsFrom<In>>(norms));
  }

  ProductKernel product_f32;
  ProductKernel product_bf16;
  std::tuple<NormsFrom<float>, NormsFrom<BFloat16>> norms;
  PairKernel rope;
  PairKernel embed;
  void (*softmax)(float* x, size_t size);
  void (*soft_cap)(float* x, size_t size, float cap);
  void (*gelu)(float* x, size_t size);
  float (*dot)(const float* a, const float* b, size_t size);
  void (*scale)(float* x, size_t size, float factor);
  void (*add_scaled)(const float* x, float* sum, size_t size, float factor);
  size_t (*arg_max)(const float* x, size_t size);
  size_t (*find_above)(const float* x, size_t first, size_t size,
                       float threshold);
};

// For the target that KernelsFor gives.
const TargetOps& OpsFor(std::string_view target);

}  // namespace attune::cpu

#endif  // ATTUNE_KERNELS_LAYER_TARGET_OPS_H_
