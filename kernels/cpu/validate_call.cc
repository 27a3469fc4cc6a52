#include "kernels/cpu/validate_call.h"

#include <algorithm>

#include "kernels/cpu/plan.h"
#include "kernels/visibility.h"

namespace attune::cpu {
namespace {

Status ValidateRequest(const Problem& problem, const Config& config) {
  if (const Status status = Validate(problem); !status.ok()) return status;
  if (!config.family.empty() && config.family != kFlashFamily &&
      config.family != kThreePassFamily) {
    return Status::Error("the config's family must be flash or three_pass");
  }
  if (std::min({config.vtile, config.target_parallelism, config.block_m,
                config.block_n, config.block_d, config.prefetch_streams}) < 0) {
    return Status::Error("the config's sizes must not be negative");
  }
  return {};
}

Status ValidateOperands(const Problem& problem, const Operands& operands) {
  if ((!operands.q.data || !operands.out.data) && MostRows(problem) != 0) {
    return Status::Error("q and out must not be null");
  }
  return {};
}

KeyRange KeysRead(const Problem& problem, const Sequence& sequence) {
  if (sequence.q_len == 0) return {};
  return VisibleKeys(problem, sequence, 0, sequence.q_len - 1);
}

}  // namespace

Status ValidateSetup(const Problem& problem, const Config& config,
                     const KvCache& cache) {
  const Status status = ValidateRequest(problem, config);
  if (!status.ok()) return status;
  const CacheShape& shape = cache.shape();
  if (problem.sequences.size() > static_cast<size_t>(shape.sequences)) {
    return Status::Error("the problem has more sequences than the cache");
  }
  if (shape.dtype != problem.kv_dtype || shape.kv_heads != problem.kv_heads ||
      shape.head_dim != problem.head_dim || shape.v_dim != problem.ValueDim()) {
    return Status::Error(
        "the cache's dtype, kv_heads, head_dim or v_dim is not the problem's");
  }
  if (shape.kind != problem.cache || shape.page_size != problem.page_size) {
    return Status::Error("the cache's kind or page_size is not the problem's");
  }
  return {};
}

Status ValidateCall(const Problem& problem, const Config& config,
                    const Operands& operands, const KvCache& cache) {
  Status status = ValidateSetup(problem, config, cache);
  if (status.ok()) status = ValidateOperands(problem, operands);
  if (!status.ok()) return status;
  for (int b = 0; b < std::ssize(problem.sequences); ++b) {
    const Sequence& sequence = problem.sequences[b];
    // Another thread may be changing a sequence that this call leaves out.
    if (sequence.q_len == 0) continue;
    if (sequence.kv_len != cache.Length(b)) {
      return Status::Error("kv_len is not the sequence's length in the cache");
    }
    const KeyRange keys = KeysRead(problem, sequence);
    if (!keys.empty() && keys.begin < cache.Oldest(b)) {
      return Status::Error("the ring has overwritten keys that a query sees");
    }
  }
  return {};
}

Status ValidateCall(const Problem& problem, const Config& config,
                    const Operands& operands, const PlainKv& kv) {
  Status status = ValidateRequest(problem, config);
  if (status.ok()) status = ValidateOperands(problem, operands);
  if (!status.ok()) return status;
  if (problem.cache != CacheKind::kPlain) {
    return Status::Error("for plain keys and values, cache must be kPlain");
  }
  for (const Sequence& sequence : problem.sequences) {
    if ((!kv.k.data || !kv.v.data) && !KeysRead(problem, sequence).empty()) {
      return Status::Error("k and v must not be null");
    }
  }
  return {};
}

}  // namespace attune::cpu
