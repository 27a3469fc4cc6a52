#include "attune/problem.h"

#include <cstdint>

#include "kernels/validate_settings.h"

namespace attune {
namespace {

Status ValidateSequence(const Sequence& sequence, int group_size) {
  if (!InRange(sequence.q_len, 0, kMaxTokens)) {
    return Status::Error("q_len must be from 0 to 16777216");
  }
  if (int64_t{sequence.q_len} * group_size > (1 << 30)) {
    return Status::Error("q_len * heads / kv_heads must be at most 2^30");
  }
  if (!InRange(sequence.kv_len, 0, kMaxTokens)) {
    return Status::Error("kv_len must be from 0 to 16777216");
  }
  if (!InRange(sequence.prefix, 0, kMaxTokens)) {
    return Status::Error("prefix must be from 0 to 16777216");
  }
  if (!InRange(sequence.q_start.value_or(0), -kMaxTokens, kMaxTokens)) {
    return Status::Error("q_start must be from -16777216 to 16777216");
  }
  return {};
}

Status ValidateCacheKind(const Problem& problem) {
  const CacheKind kind = problem.cache;
  if (kind < CacheKind::kContiguous || kind > CacheKind::kPlain) {
    return Status::Error("the cache must be contiguous, ring, paged or plain");
  }
  if ((kind == CacheKind::kPaged) != (problem.page_size != 0)) {
    return Status::Error("a paged cache needs a page_size, and no other does");
  }
  if (kind == CacheKind::kRing && problem.window == 0) {
    return Status::Error("a ring cache needs a window");
  }
  if (kind == CacheKind::kPlain && problem.kv_dtype == DType::kInt8) {
    return Status::Error("plain keys and values must be f32, bf16 or f16");
  }
  return {};
}

}  // namespace

Status Validate(const Problem& problem) {
  if (problem.kv_dtype < DType::kF32 || problem.kv_dtype > DType::kInt8) {
    return Status::Error("kv_dtype must be f32, bf16, f16 or int8");
  }
  if (const Status status = ValidateSettings(problem); !status.ok()) {
    return status;
  }
  if (const Status status = ValidateCacheKind(problem); !status.ok()) {
    return status;
  }
  if (!InRange(problem.head_dim, 1, kMaxHeadDim)) {
    return Status::Error("head_dim must be from 1 to 576");
  }
  if (!InRange(problem.ValueDim(), 1, kMaxHeadDim)) {
    return Status::Error("v_dim must be from 1 to 576");
  }
  if (problem.sequences.size() > kMaxBatch) {
    return Status::Error("batch must be at most 65536");
  }
  for (const Sequence& sequence : problem.sequences) {
    const Status status = ValidateSequence(sequence, problem.GroupSize());
    if (!status.ok()) return status;
  }
  return {};
}

}  // namespace attune
