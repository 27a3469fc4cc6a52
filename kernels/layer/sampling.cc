#include "attune/sampling.h"

#include <algorithm>
#include <cmath>

#include "kernels/layer/target_ops.h"

namespace attune {

size_t ArgMax(const float* logits, size_t size, std::string_view target) {
  return cpu::OpsFor(target).arg_max(logits, size);
}

std::span<Choosable> TopK(const float* logits, size_t size,
                          std::span<Choosable> top, TokenFilter filter,
                          std::string_view target) {
  if (top.empty()) return top;
  const auto is_better = [](const Choosable& a, const Choosable& b) {
    return a.logit != b.logit ? a.logit > b.logit : a.token < b.token;
  };
  const auto find_above = cpu::OpsFor(target).find_above;
  // A heap with the worst on top, which few of the later logits beat.
  size_t count = 0;
  float threshold = -INFINITY;
  for (size_t token = 0;
       (token = find_above(logits, token, size, threshold)) < size; ++token) {
    if (filter && !filter(token)) continue;
    if (count == top.size())
      std::ranges::pop_heap(top.first(count--), is_better);
    top[count++] = {token, logits[token]};
    std::ranges::push_heap(top.first(count), is_better);
    if (count == top.size()) threshold = top.front().logit;
  }
  std::ranges::sort_heap(top.first(count), is_better);
  return top.first(count);
}

Status Sample(std::span<const Choosable> top, float temperature, double uniform,
              Sampled& sampled) {
  if (top.empty()) return Status::Error("no token can be chosen");
  if (!(temperature >= 0) || std::isinf(temperature)) {
    return Status::Error("the temperature must be finite, and at least zero");
  }
  if (!(uniform >= 0 && uniform < 1)) {
    return Status::Error("the random number must be at least 0, and below 1");
  }
  if (temperature == 0) top = top.first(1);
  const double max = top.front().logit;
  // The comparison covers both a logit of +inf and a temperature of zero.
  const auto weight_of = [&](const Choosable& one) {
    return one.logit == max ? 1 : std::exp((one.logit - max) / temperature);
  };
  double total = 0;
  for (const Choosable& one : top) total += weight_of(one);
  double passed = 0;
  for (const Choosable& one : top) {
    const double weight = weight_of(one);
    if (weight == 0) break;
    sampled = {one.token, static_cast<float>(weight / total)};
    passed += weight;
    if (passed > uniform * total) break;
  }
  return {};
}

}  // namespace attune
