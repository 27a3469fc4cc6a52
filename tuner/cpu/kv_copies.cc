#include "tuner/cpu/kv_copies.h"

#include <algorithm>
#include <new>

#include "kernels/cpu/cache_layout.h"
#include "kernels/visibility.h"

namespace attune::tuner::cpu {

using attune::cpu::kTileKeys;

KvCopies::KvCopies(const Problem& problem, const Tensors& tensors,
                   size_t cold_bytes)
    : sequences_(problem.sequences.begin(), problem.sequences.end()),
      source_{.problem = problem, .k = tensors.k, .v = tensors.v} {
  // Enough of the past for a ring to have wrapped.
  const int history =
      problem.cache == CacheKind::kRing ? problem.window / 2 : 0;
  size_t read_bytes = 0;
  for (Sequence& sequence : sequences_) {
    const int last = std::max(sequence.kv_len - 1, 0);
    const int first =
        std::min(VisibleKeys(problem, sequence, 0, 0).begin, last);
    const int tiles = last / kTileKeys - first / kTileKeys + 1;
    read_bytes += sizeof(attune::cpu::Word) * tiles * problem.kv_heads *
                  attune::cpu::TileLayout(problem.kv_dtype, problem.head_dim,
                                          problem.ValueDim())
                      .Words();
    const int skipped =
        cold_bytes == 0 ? 0
                        : RoundDown(std::max(first - history, 0), kTileKeys);
    source_.skipped.push_back(skipped);
    sequence.kv_len -= skipped;
    if (sequence.q_start) *sequence.q_start -= skipped;
    sequence.prefix = std::max(sequence.prefix - skipped, 0);
  }
  source_.problem.sequences = sequences_;
  if (cold_bytes > read_bytes && read_bytes != 0) {
    copies_ = DivCeil(cold_bytes, read_bytes);
  }
}

double KvCopies::Bytes() const {
  return static_cast<double>(copies_) * LayerKv::Bytes(problem());
}

void KvCopies::Fill(Executor& threads) {
  if (!layers_.empty()) return;
  // One allocation, so that small copies are on huge pages too.
  const size_t bytes = LayerKv::Bytes(problem());
  if (!arena_.Reserve(copies_ * bytes).ok()) throw std::bad_alloc();
  memory_ = {arena_.data(), copies_ * bytes};
  for (size_t copy = 0; copy < copies_; ++copy) {
    layers_.push_back(
        LayerKv::Make(source_, memory_.subspan(copy * bytes, bytes), threads));
  }
}

}  // namespace attune::tuner::cpu
