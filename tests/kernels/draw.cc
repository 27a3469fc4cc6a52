#include "tests/kernels/draw.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string>

namespace attune::test {

uint32_t Draws(uint32_t usual) {
  const char* const most = std::getenv("ATTUNE_MAX_DRAWS");
  return most ? std::min<uint32_t>(usual, std::stoul(most)) : usual;
}

// The standard's distributions differ between libraries; its engines do not.
int Draw::Between(int low, int high) {
  return low + static_cast<int>(engine_() % (high - low + 1));
}

int Draw::UnsetOrUpTo(int high) { return OneIn(5) ? 0 : Between(1, high); }

int Draw::AnyDim() {
  if (OneIn(5)) return 16 * Between(1, 8);
  return Between(1, OneIn(4) ? kMaxHeadDim : 70);
}

Sequence Draw::AnySequence(int max_q_len, int max_kv_len) {
  Sequence sequence{.q_len = Between(0, OneIn(3) ? 2 : max_q_len),
                    .kv_len = Between(0, OneIn(4) ? 20 : max_kv_len)};
  if (OneIn(3)) sequence.prefix = Between(1, sequence.kv_len + 5);
  if (OneIn(4)) sequence.q_start = Between(-20, sequence.kv_len + 5);
  return sequence;
}

Spec Draw::AnySpec() {
  Spec spec;
  Problem& problem = spec.problem;
  problem.kv_dtype = kDTypes[Between(0, 3)];
  problem.kv_heads = Between(1, 3);
  problem.heads = problem.kv_heads * Between(1, 5);
  problem.head_dim = AnyDim();
  if (OneIn(3)) problem.v_dim = AnyDim();
  if (OneIn(3)) problem.mask = Mask::kNone;
  if (OneIn(3)) problem.window = Between(1, OneIn(2) ? 20 : 200);
  if (OneIn(3)) problem.softcap = static_cast<float>(Between(1, 50));
  if (OneIn(3)) {
    // The bounds are for scores of about unit size.
    problem.scale =
        static_cast<float>(Between(2, 11) / 10.0 / std::sqrt(problem.head_dim));
  }
  const bool wide = problem.head_dim + problem.ValueDim() > 300;
  for (int b = Between(1, 3); b > 0; --b) {
    spec.sequences.push_back(AnySequence(wide ? 20 : 45, wide ? 100 : 300));
  }
  spec.layout = static_cast<Layout>(Between(0, 2));
  spec.bias = OneIn(4);
  spec.alibi = OneIn(4);
  spec.sinks = OneIn(4);
  spec.seed = static_cast<uint32_t>(engine_());
  return spec;
}

Spec Draw::AnySpecInAnyCache() {
  Spec spec = AnySpec();
  Problem& problem = spec.problem;
  const bool can_be_plain = problem.kv_dtype != DType::kInt8;
  problem.cache = static_cast<CacheKind>(Between(0, can_be_plain ? 3 : 2));
  if (problem.cache == CacheKind::kPaged) {
    problem.page_size = 16 * Between(1, 4);
  }
  if (problem.cache == CacheKind::kRing && problem.window == 0) {
    problem.window = Between(1, 100);
  }
  return spec;
}

Config Draw::AnyConfig() {
  const int targets = static_cast<int>(Targets().size());
  return {.family = OneIn(6) ? kThreePassFamily : kFlashFamily,
          .target = Targets()[Between(0, targets - 1)],
          .vtile = UnsetOrUpTo(14),
          .target_parallelism = UnsetOrUpTo(OneIn(2) ? 16 : 5000),
          .block_m = UnsetOrUpTo(OneIn(2) ? 20 : 250),
          .block_n = UnsetOrUpTo(OneIn(4) ? 5000 : 100),
          .block_d = UnsetOrUpTo(OneIn(4) ? 600 : 50),
          .prefetch_streams = UnsetOrUpTo(6)};
}

}  // namespace attune::test
