#ifndef ATTUNE_KERNELS_LAYER_VALIDATE_PRODUCT_H_
#define ATTUNE_KERNELS_LAYER_VALIDATE_PRODUCT_H_

#include <algorithm>
#include <cstdlib>

#include "kernels/layer/product_call.h"
#include "kernels/validate_settings.h"

namespace attune::cpu {

inline Status Validate(const ProductCall& call, const Executor& executor) {
  const auto [weights, tokens, form] = call.shape();
  if (executor.Workers() < 1)
    return Status::Error("the executor has no workers");
  if (weights.rows == 0) return Status::Error("the weights have no rows");
  if (weights != call.weights[1]->shape()) {
    return Status::Error("the two matrices differ in shape or dtype");
  }
  const ProductConfig& config = call.config;
  if (std::min({config.vtile, config.block_m, config.block_n, config.block_d,
                config.prefetch_streams}) < 0) {
    return Status::Error("the config's sizes must not be negative");
  }
  if (!InRange(tokens, 0, kMaxMatrixSide)) {
    return Status::Error("x must have from 0 to 16777216 rows");
  }
  if (call.x.columns() != weights.columns) {
    return Status::Error("x must have as many columns as the weights");
  }
  if (tokens != 0 && !call.x.f32.data && !call.x.bf16.data) {
    return Status::Error("x must not be null");
  }
  const auto fits = [&](const auto& out) {
    return out.rows == tokens && out.columns == weights.rows &&
           (tokens == 0 || out.data) &&
           (tokens <= 1 || std::abs(out.stride) >= out.columns);
  };
  if (form == ProductForm::kGated ? !fits(call.gated)
                                  : !fits(call.out[0]) || !fits(call.out[1])) {
    return Status::Error(
        "out needs a row for each token, and a column for each row of the "
        "weights");
  }
  return {};
}

}  // namespace attune::cpu

#endif  // ATTUNE_KERNELS_LAYER_VALIDATE_PRODUCT_H_
