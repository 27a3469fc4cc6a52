#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <numeric>

#include "attune/layer_oracle.h"

namespace attune::oracle {

Values ValuesOf(std::span<const float> values) {
  return {values.begin(), values.end()};
}

Values Multiply(Matrix<const float> weights, const Values& x) {
  Values out(weights.rows);
  for (int row = 0; row < weights.rows; ++row) {
    out[row] = std::transform_reduce(x.begin(), x.end(), weights.Row(row), 0.0);
  }
  return out;
}

Values RmsNorm(Values x, const Values& weights) {
  const double root = std::sqrt(Dot(x, x) / x.size() + 1e-6);
  for (size_t i = 0; i < x.size(); ++i) x[i] = x[i] / root * (1 + weights[i]);
  return x;
}

Values Rope(Values head, const RopeSettings& settings, int position) {
  const int half = settings.dim / 2;
  for (int i = 0; i < half; ++i) {
    const double angle =
        position / settings.scaling / std::pow(settings.base, 1.0 * i / half);
    const double first = head[i];
    const double second = head[i + half];
    head[i] = first * std::cos(angle) - second * std::sin(angle);
    head[i + half] = second * std::cos(angle) + first * std::sin(angle);
  }
  return head;
}

Values AddPositionEmbedding(Values x, int position) {
  const size_t half = x.size() / 2;
  for (size_t i = 0; i < half; ++i) {
    const double angle =
        position / std::pow(10000, i / std::max(half - 1.0, 1.0));
    x[i] += std::sin(angle);
    x[i + half] += std::cos(angle);
  }
  return x;
}

Values Softmax(Values x) {
  double max = std::numeric_limits<double>::lowest();
  for (const double value : x) max = std::max(max, value);
  for (double& value : x) value = std::exp(value - max);
  const double sum = std::reduce(x.begin(), x.end());
  for (double& value : x) value = sum == 0 ? 0 : value / sum;
  return x;
}

Values SoftCap(Values x, double cap) {
  for (double& value : x)
    value = cap == 0 ? value : cap * std::tanh(value / cap);
  return x;
}

Values Gelu(Values x) {
  const double gain = std::sqrt(2 / std::numbers::pi);
  for (double& value : x) {
    value *=
        0.5 + 0.5 * std::tanh(gain * (value + 0.044715 * std::pow(value, 3)));
  }
  return x;
}

double Dot(const Values& a, const Values& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Values AddScaled(const Values& x, Values sum, double factor) {
  for (size_t i = 0; i < x.size(); ++i) sum[i] += factor * x[i];
  return sum;
}

std::vector<size_t> TopK(const Values& logits, size_t k, TokenFilter filter) {
  std::vector<size_t> tokens;
  for (size_t token = 0; token < logits.size(); ++token) {
    if (logits[token] > -INFINITY && (!filter || filter(token))) {
      tokens.push_back(token);
    }
  }
  std::ranges::stable_sort(tokens, std::greater(),
                           [&](size_t token) { return logits[token]; });
  tokens.resize(std::min(k, tokens.size()));
  return tokens;
}

}  // namespace attune::oracle
