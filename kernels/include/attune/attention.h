// Attention on the CPU. docs/library.md walks through a whole engine loop.

#ifndef ATTUNE_ATTENTION_H_
#define ATTUNE_ATTENTION_H_

#include <cstddef>

#include "attune/buffer.h"
#include "attune/config.h"
#include "attune/executor.h"
#include "attune/kv_cache.h"
#include "attune/problem.h"
#include "attune/status.h"

namespace attune {

// Attends problem.sequences[b] over sequence b of the cache, whose length must
// be that sequence's kv_len. A fully specified config gives the same bits on
// every run, however the threads are scheduled.
//
// Concurrent calls need a workspace each. One that owns its memory grows as
// needed, and nothing else is allocated.
Status Attend(const Problem& problem, const Config& config,
              const Operands& operands, const KvCache& cache,
              Executor& executor, Buffer& workspace);

// The caller's own keys and values, [batch, kv_heads, keys, dim], of the
// problem's kv_dtype: f32, bf16 or f16. Rows from kv_len on are never read.
// Earlier values must be finite, even if hidden, as in KvCache::Append.
struct PlainKv {
  Tensor<const void> k = {};
  Tensor<const void> v = {};
};

// The same with no cache, for a problem whose `cache` is kPlain.
Status Attend(const Problem& problem, const Config& config,
              const Operands& operands, const PlainKv& kv, Executor& executor,
              Buffer& workspace);

// The workspace that Attend needs for a valid problem. A smaller problem may
// need more, because it may be split where the larger one is not.
size_t WorkspaceBytes(const Problem& problem, const Config& config,
                      int workers);

}  // namespace attune

#endif  // ATTUNE_ATTENTION_H_
