// Chooses the next token. See docs/ops.md.
//
// A logit of -inf or NaN is never chosen. Of equal ones the first comes first.

#ifndef ATTUNE_SAMPLING_H_
#define ATTUNE_SAMPLING_H_

#include <cstddef>
#include <span>
#include <string_view>

#include "attune/function_ref.h"
#include "attune/status.h"

namespace attune {

// The index of the largest, or `size` if none can be chosen.
size_t ArgMax(const float* logits, size_t size, std::string_view target = {});

struct Choosable {
  size_t token = 0;
  float logit = 0;
};

// Whether a token may be chosen. It is asked only about those that would count.
using TokenFilter = FunctionRef<bool(size_t token)>;

// Fills `top` with the largest logits that pass the filter, largest first, and
// returns the part that it has filled.
std::span<Choosable> TopK(const float* logits, size_t size,
                          std::span<Choosable> top, TokenFilter filter = {},
                          std::string_view target = {});

struct Sampled {
  size_t token = 0;
  float probability = 0;  // With which it was drawn.
};

// Draws from softmax(logits / temperature) over what TopK has returned, by the
// caller's random number from [0, 1). A temperature of zero takes the first.
Status Sample(std::span<const Choosable> top, float temperature, double uniform,
              Sampled& sampled);

}  // namespace attune

#endif  // ATTUNE_SAMPLING_H_
