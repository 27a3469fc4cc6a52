// What Attend hands to a kernel.

#ifndef ATTUNE_KERNELS_CPU_CALL_H_
#define ATTUNE_KERNELS_CPU_CALL_H_

#include <cstddef>
#include <cstdint>

#include "attune/attention.h"
#include "attune/config.h"
#include "attune/problem.h"
#include "kernels/cpu/cache_layout.h"
#include "kernels/visibility.h"

namespace attune::cpu {

// Where 16 bits must be widened, tasks with this many rows (prefill) widen each
// block once into scratch. Smaller ones (decode) widen in registers.
inline constexpr int kMinRowsToWidenBlocks = 80;

inline constexpr int kMaxPrefetchStreams = 4;

// Some query rows of one KV head, over a range of keys. The heads of a group
// are folded into the rows (row = token * group size + head within the group),
// so that one read of K and V serves them all.
struct Task {
  int sequence = 0;
  int kv_head = 0;
  int first_row = 0;
  int rows = 0;
  KeyRange keys;  // Starts on a tile.
  // When the rows' keys are split over several tasks: their number, this one's
  // place among them, and the first of their adjacent partial-result slots.
  int splits = 1;
  int split = 0;
  int first_slot = 0;
  float place = 0;  // Of its middle in all the call's work, from 0 to 1.
};

// What an int8 product needs to know of a left row. Its integer sum s stands
// for (s - excess) * scale + offset.
struct RowTerms {
  float scale = 0;
  int32_t excess = 0;
  float offset = 0;
};

struct QueryIndex {
  int head;
  int token;
};

// What a task keeps for each of its rows. See softmax-inl.h.
struct alignas(Buffer::kAlignment) RowState {
  QueryIndex query;
  KeyRange visible;
  float reference;
  // Three vectors: the maxima, the sums of weights and their rounding errors.
  alignas(Buffer::kAlignment) float lanes[3 * kPanelWidth];
};

// A worker's memory. The matrices are made of panels: see tile_product-inl.h.
struct Scratch {
  Word* queries;
  float* scores;
  float* outputs;
  RowState* rows;
  RowTerms* query_terms;  // [rows]
  Word* tiles;            // A block that has been widened or packed.
  ptrdiff_t* tile_offsets;
  const char** prefetch_route;
};

// The results of split tasks, before they are merged.
struct Partials {
  size_t RowIndex(int slot, int row) const {
    return static_cast<size_t>(slot) * rows_per_slot + row;
  }

  float* out;            // [slots, rows_per_slot, v_dim]
  SoftmaxState* states;  // [slots, rows_per_slot]
  int rows_per_slot;
};

struct Call {
  Problem problem;  // With scale and v_dim filled in.
  Config config;    // Resolved.
  Operands operands;
  const Word* cache;  // Null if the keys and values are plain.
  CacheLayout layout;
  PlainKv plain = {};
  Partials partials = {};
};

// `array` is the call's plain K or V.
inline const void* PlainRow(const Call& call, const Tensor<const void>& array,
                            const Task& task, int key) {
  return static_cast<const char*>(array.data) +
         BytesPerValue(call.problem.kv_dtype) *
             (task.sequence * array.batch_stride +
              task.kv_head * array.head_stride + key * array.token_stride);
}

// Whether a head's plain rows are adjacent, and so can be fetched as streams.
inline bool HasDenseRows(const Call& call) {
  return call.plain.k.token_stride == call.problem.head_dim &&
         call.plain.v.token_stride == call.problem.v_dim;
}

inline QueryIndex Locate(const Problem& problem, const Task& task, int row) {
  const int group = problem.GroupSize();
  const int folded = task.first_row + row;
  return {task.kv_head * group + folded % group, folded / group};
}

// `array` is the call's q, out or states.
template <class T>
T* RowOf(const Call& call, const Tensor<T>& array, int sequence,
         QueryIndex query) {
  const int* const first_tokens = call.operands.first_tokens;
  return array.Row(
      sequence, query.head,
      ptrdiff_t{query.token} + (first_tokens ? first_tokens[sequence] : 0));
}

// Even tiles are fastest, except that three rows suit no register file, and
// groups of seven heads are common.
inline int RowsPerTile(const Task& task, const Config& config) {
  const int tiles = DivCeil(task.rows, config.vtile);
  return task.rows == 7 && tiles == 2 && config.vtile >= 5
             ? 5
             : DivCeil(task.rows, tiles);
}

// Counts ALiBi's shared distance and the head's sink into a row's final state,
// and reports it. Returns the factor by which the sink shrinks the output.
inline float FinishState(const Call& call, int sequence, QueryIndex query,
                         SoftmaxState state) {
  const Operands& operands = call.operands;
  if (operands.alibi) {
    const AlibiOrigin origin =
        AlibiOriginOf(call.problem.sequences[sequence], query.token);
    state.max -= operands.alibi[query.head] * static_cast<float>(origin.beyond);
  }
  float factor = 1;
  if (operands.sinks && state.sum != 0 &&
      operands.sinks[query.head] != SoftmaxState().max) {
    factor = Merge(state, {operands.sinks[query.head], 1}).own;
  }
  if (operands.states.data) {
    *RowOf(call, operands.states, sequence, query) = state;
  }
  return factor;
}

// A task's neighbours on its worker, so that prefetching carries across tasks.
struct Lookahead {
  bool prefetched = false;     // The last task fetched this one's first block.
  const Task* next = nullptr;  // Probably runs after this one.
};

using TaskKernel = void (*)(const Call& call, const Task& task,
                            Lookahead lookahead, const Scratch& scratch);

}  // namespace attune::cpu

#endif  // ATTUNE_KERNELS_CPU_CALL_H_
