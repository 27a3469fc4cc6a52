// RoPE and the sinusoidal position embedding. See docs/ops.md.

#ifndef ATTUNE_ROTATION_H_
#define ATTUNE_ROTATION_H_

#include <cstdint>
#include <string_view>
#include <utility>

#include "attune/buffer.h"
#include "attune/matrix.h"
#include "attune/status.h"

namespace attune {

struct RopeSettings {
  int dim = 0;  // Leading elements that rotate: head_dim, or half of it.
  double base = 10000;
  double scaling = 1;  // Positions are divided by it.
};

// How fast each pair of elements, i and i + pairs(), turns with the position.
// Angles are kept in fixed point, so they are as exact at any position as at 0.
class Frequencies {
 public:
  // Has no pairs until it is initialised, and none after it is moved from.
  Frequencies() = default;
  Frequencies(Frequencies&& other) noexcept { *this = std::move(other); }
  Frequencies& operator=(Frequencies&& other) noexcept {
    pairs_ = std::exchange(other.pairs_, 0);
    memory_ = std::move(other.memory_);
    return *this;
  }

  // base^(-i / pairs) / scaling, for dim / 2 pairs.
  Status InitForRope(const RopeSettings& settings);
  // From 1 down to 1 / 10000 in even ratios, for dim / 2 pairs.
  Status InitForEmbedding(int dim);

  int pairs() const { return pairs_; }
  // For kernels: the step of each angle in 2^-32 turns, and the fraction of
  // such a unit that is left over.
  const uint32_t* steps() const {
    return reinterpret_cast<const uint32_t*>(memory_.data());
  }
  const float* remainders() const {
    return reinterpret_cast<const float*>(memory_.data()) + pairs_;
  }

 private:
  // first * last_ratio^(i / intervals)
  Status Init(int pairs, double first, double last_ratio, int intervals);

  int pairs_ = 0;
  Buffer memory_;
};

// Rotates each row, which is one head of the token at `position`.
Status Rope(const Frequencies& frequencies, int position, Matrix<float> heads,
            std::string_view target = {});

// Adds the sines to each row's first pairs() elements, and the cosines to the
// next.
Status AddPositionEmbedding(const Frequencies& frequencies, int position,
                            Matrix<float> rows, std::string_view target = {});

}  // namespace attune

#endif  // ATTUNE_ROTATION_H_
