#include "attune/ops.h"

#include "kernels/layer/target_ops.h"

namespace attune {

using cpu::OpsFor;

template <class In, class Weight, class Out>
void RmsNorm(const In* x, const Weight* weights, Out* out, size_t size,
             std::string_view target) {
  OpsFor(target).Norm<In, Weight, Out>()(x, weights, out, size);
}

template void RmsNorm(const float*, const float*, float*, size_t,
                      std::string_view);
template void RmsNorm(const float*, const float*, BFloat16*, size_t,
                      std::string_view);
template void RmsNorm(const float*, const BFloat16*, float*, size_t,
                      std::string_view);
template void RmsNorm(const float*, const BFloat16*, BFloat16*, size_t,
                      std::string_view);
template void RmsNorm(const BFloat16*, const float*, float*, size_t,
                      std::string_view);
template void RmsNorm(const BFloat16*, const float*, BFloat16*, size_t,
                      std::string_view);
template void RmsNorm(const BFloat16*, const BFloat16*, float*, size_t,
                      std::string_view);
template void RmsNorm(const BFloat16*, const BFloat16*, BFloat16*, size_t,
                      std::string_view);

void Softmax(float* x, size_t size, std::string_view target) {
  OpsFor(target).softmax(x, size);
}

void SoftCap(float* x, size_t size, float cap, std::string_view target) {
  OpsFor(target).soft_cap(x, size, cap);
}

void Gelu(float* x, size_t size, std::string_view target) {
  OpsFor(target).gelu(x, size);
}

float Dot(const float* a, const float* b, size_t size,
          std::string_view target) {
  return OpsFor(target).dot(a, b, size);
}

void Scale(float* x, size_t size, float factor, std::string_view target) {
  OpsFor(target).scale(x, size, factor);
}

void AddScaled(const float* x, float* sum, size_t size, float factor,
               std::string_view target) {
  OpsFor(target).add_scaled(x, sum, size, factor);
}

}  // namespace attune
