#include "attune/config.h"

#include <algorithm>
#include <bit>

#include "kernels/cpu/cache_layout.h"
#include "kernels/cpu/plan.h"
#include "kernels/cpu/target_kernels.h"

namespace attune {
namespace {

using cpu::kPanelWidth;
using cpu::kTileKeys;

constexpr int kUntunedVtile = 6;
constexpr int kMaxBlock = 4096;
constexpr int kMaxParallelism = 4096;

int OrDefault(int value, int untuned, int max) {
  return std::min(value > 0 ? value : untuned, max);
}

// Smaller where the workers would otherwise have to share rows, and merge them.
int UntunedBlockM(const Problem& problem, int workers) {
  int64_t rows = 0;
  for (const Sequence& sequence : problem.sequences) {
    rows += int64_t{sequence.q_len} * problem.heads;
  }
  int block_m = 192;
  while (block_m > 48 && rows < int64_t{block_m} * workers) block_m /= 2;
  return block_m;
}

}  // namespace

Config Resolve(const Problem& problem, Config config, int workers) {
  const cpu::TargetKernels& kernels = cpu::KernelsFor(config.target);
  // Three passes would pack all the plain keys again for every row.
  if (config.family == kThreePassFamily && problem.cache != CacheKind::kPlain) {
    return {.family = kThreePassFamily, .target = kernels.name};
  }
  const int rows = std::max(cpu::MostRows(problem), 1);
  const int dim = std::max(problem.head_dim, problem.ValueDim());
  const int block_m = OrDefault(config.block_m, UntunedBlockM(problem, workers),
                                std::min(rows, kMaxBlock));
  const int block_n =
      block_m < 32 && problem.kv_dtype != DType::kInt8 ? 64 : 128;
  return {
      .family = kFlashFamily,
      .target = kernels.name,
      .vtile =
          OrDefault(config.vtile, kUntunedVtile,
                    std::min(kernels.For(problem.kv_dtype).max_vtile, block_m)),
      .target_parallelism = OrDefault(config.target_parallelism,
                                      std::max(workers, 1), kMaxParallelism),
      .block_m = block_m,
      .block_n =
          RoundUp(OrDefault(config.block_n, block_n, kMaxBlock), kTileKeys),
      .block_d = RoundUp(OrDefault(config.block_d, dim, dim), kPanelWidth),
      .prefetch_streams = static_cast<int>(std::bit_floor<unsigned>(
          OrDefault(config.prefetch_streams, kernels.default_prefetch_streams,
                    cpu::kMaxPrefetchStreams)))};
}

}  // namespace attune
