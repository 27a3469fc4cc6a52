// Ops on one row, on the calling thread. See docs/ops.md.
//
// Sizes are free, and nothing needs alignment. `target` is as in Config.

#ifndef ATTUNE_OPS_H_
#define ATTUNE_OPS_H_

#include <cstddef>
#include <string_view>

#include "attune/matrix.h"

namespace attune {

inline constexpr float kNormEpsilon = 1e-6F;

// out = x / sqrt(mean(x^2) + kNormEpsilon) * (1 + weights). Each type is float
// or BFloat16. `out` may be `x`. The squares are summed in f32, so values must
// stay below 1e17.
template <class In, class Weight, class Out>
void RmsNorm(const In* x, const Weight* weights, Out* out, size_t size,
             std::string_view target = {});

// A row of nothing but -inf becomes zeros.
void Softmax(float* x, size_t size, std::string_view target = {});

// x = cap * tanh(x / cap). A cap of zero means none.
void SoftCap(float* x, size_t size, float cap, std::string_view target = {});

// With the tanh approximation, as Gemma has it.
void Gelu(float* x, size_t size, std::string_view target = {});

float Dot(const float* a, const float* b, size_t size,
          std::string_view target = {});

// x *= factor
void Scale(float* x, size_t size, float factor, std::string_view target = {});

// sum += factor * x
void AddScaled(const float* x, float* sum, size_t size, float factor,
               std::string_view target = {});

}  // namespace attune

#endif  // ATTUNE_OPS_H_
