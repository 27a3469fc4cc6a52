// Seeded random problems and configs.

#ifndef ATTUNE_TESTS_KERNELS_DRAW_H_
#define ATTUNE_TESTS_KERNELS_DRAW_H_

#include <cstdint>
#include <random>

#include "attune/config.h"
#include "tests/kernels/scenario.h"

namespace attune::test {

// How many seeds a test takes: `usual`, unless ATTUNE_MAX_DRAWS is fewer.
uint32_t Draws(uint32_t usual);

class Draw {
 public:
  explicit Draw(uint32_t seed) : engine_(seed) {}

  // Both ends are included.
  int Between(int low, int high);
  bool OneIn(int times) { return Between(1, times) == 1; }

  // Small enough for the oracle to take milliseconds.
  Spec AnySpec();
  Spec AnySpecInAnyCache();
  // With unset fields, and sizes that no kernel supports as they are.
  Config AnyConfig();

 private:
  int AnyDim();
  Sequence AnySequence(int max_q_len, int max_kv_len);
  int UnsetOrUpTo(int high);

  std::mt19937 engine_;
};

}  // namespace attune::test

#endif  // ATTUNE_TESTS_KERNELS_DRAW_H_
