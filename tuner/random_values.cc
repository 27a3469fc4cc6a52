#include "tuner/random_values.h"

#include <algorithm>
#include <limits>
#include <new>
#include <random>

namespace attune::tuner {

// Rows of few terms are cut off at two deviations. A rare large score would
// magnify its own rounding.
void FillNormal(std::span<float> values, int dim, float mean, float deviation,
                uint64_t seed, Executor& threads) {
  constexpr size_t kChunk = 1 << 16;
  const size_t chunks = (values.size() + kChunk - 1) / kChunk;
  const float limit = dim < kFewTerms ? 2 : std::numeric_limits<float>::max();
  const int workers = threads.Workers();
  threads.ForEach(workers, [&](int worker) {
    for (size_t chunk = chunks * worker / workers;
         chunk < chunks * (worker + 1) / workers; ++chunk) {
      std::mt19937_64 random(seed + chunk);
      std::normal_distribution<float> normal;
      const size_t end = std::min(values.size(), (chunk + 1) * kChunk);
      for (size_t i = chunk * kChunk; i < end; ++i) {
        values[i] =
            mean + deviation * std::clamp(normal(random), -limit, limit);
      }
    }
  });
}

std::span<float> Arrays::Add(double count) {
  const auto size = static_cast<size_t>(count);
  Buffer& buffer = buffers_.emplace_back();
  if (!buffer.Reserve(size * sizeof(float)).ok()) throw std::bad_alloc();
  return {reinterpret_cast<float*>(buffer.data()), size};
}

}  // namespace attune::tuner
