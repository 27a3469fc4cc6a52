#include "kernels/cpu/merge_splits.h"

#include <algorithm>
#include <atomic>

namespace attune::cpu {
namespace {

void MergeSlots(const Call& call, int rows, int own_slot, int other_slot) {
  const Partials& partials = call.partials;
  const int v_dim = call.problem.v_dim;
  for (int row = 0; row < rows; ++row) {
    const size_t own = partials.RowIndex(own_slot, row);
    const size_t other = partials.RowIndex(other_slot, row);
    MergeRows(partials.states[own], partials.out + own * v_dim,
              partials.states[other], partials.out + other * v_dim, v_dim);
  }
}

void WriteRows(const Call& call, const Task& task) {
  const int v_dim = call.problem.v_dim;
  for (int row = 0; row < task.rows; ++row) {
    const size_t index = call.partials.RowIndex(task.first_slot, row);
    const float* merged = call.partials.out + index * v_dim;
    const QueryIndex query = Locate(call.problem, task, row);
    const float factor =
        FinishState(call, task.sequence, query, call.partials.states[index]);
    std::transform(merged, merged + v_dim,
                   RowOf(call, call.operands.out, task.sequence, query),
                   [factor](float value) { return value * factor; });
  }
}

}  // namespace

void MergeSplits(const Call& call, const Task& task, int* finished) {
  for (int step = 1; step < task.splits; step *= 2) {
    const int split = RoundDown(task.split, 2 * step);
    if (split + step >= task.splits) continue;
    const int slot = task.first_slot + split;
    if (++std::atomic_ref<int>(finished[slot + step]) == 1) return;
    MergeSlots(call, task.rows, slot, slot + step);
  }
  WriteRows(call, task);
}

}  // namespace attune::cpu
