// Joins the partial results of split tasks, always in the same order.

#ifndef ATTUNE_KERNELS_CUDA_MERGE_H_
#define ATTUNE_KERNELS_CUDA_MERGE_H_

#include "softmax.h"

namespace attune::cuda {

inline constexpr int kMaxMergeThreads = 512;

// A thread block takes one row, and a warp 16 of its columns. Eight sets of
// lanes share the splits, which keeps many loads in flight for a single token.
template <class T>
ATTUNE_DEVICE void MergeBlock(const AttendParams& params) {
  using Quad = Vector<float, 4>;
  constexpr int kSplitLanes = 8;
  const Partials& partials = params.partials;
  const Word task_index = BlockIndex() / partials.rows;
  const auto row = static_cast<int>(BlockIndex() % partials.rows);
  WaitForLastGrid();
  const Task task = FindTask(params.batch, task_index, partials.block_m);
  if (row >= task.rows) return;
  const auto thread = static_cast<int>(ThreadIndex());
  const int first_split = thread / 4 % kSplitLanes;
  const int column = thread / kWarpSize * kFragment + thread % 4 * 4;

  RowState state;
  Quad sums = {};
  const auto merge = [&](RowState other, Quad values) {
    const Rescaling by = state.Merge(other);
    ATTUNE_UNROLL
    for (int i = 0; i < 4; ++i) {
      sums.at[i] = sums.at[i] * by.own + values.at[i] * by.other;
    }
  };
  // Several splits are loaded before any is merged, so that they wait for
  // memory together. Those past the last stay empty.
  constexpr int kTogether = 4;
  for (int first = first_split; first < partials.splits;
       first += kTogether * kSplitLanes) {
    RowState others[kTogether];
    Quad values[kTogether] = {};
    ATTUNE_UNROLL
    for (int i = 0; i < kTogether; ++i) {
      const int split = first + i * kSplitLanes;
      if (split >= partials.splits) continue;
      const Offset index =
          PartialRow(partials, task_index * partials.splits + split, row);
      const auto other = Load(
          reinterpret_cast<const Vector<float, 2>*>(partials.states) + index);
      others[i] = {other.at[0], other.at[1]};
      // Lanes past the row's end repeat its last columns, and write nothing.
      values[i] = Load(reinterpret_cast<const Quad*>(
          partials.outputs + index * T::kValueDim +
          Min(column, T::kValueDim - 4)));
    }
    ATTUNE_UNROLL
    for (int i = 0; i < kTogether; ++i) merge(others[i], values[i]);
  }
  ATTUNE_UNROLL
  for (int lanes = 4; lanes < kWarpSize; lanes *= 2) {
    Quad values;
    ATTUNE_UNROLL
    for (int i = 0; i < 4; ++i) values.at[i] = FromLaneXor(sums.at[i], lanes);
    merge({FromLaneXor(state.reference, lanes), FromLaneXor(state.sum, lanes)},
          values);
  }

  if (first_split != 0 || column >= T::kValueDim) return;
  const float factor =
      FinishRow(params, task, row, state, /*reports=*/column == 0);
  Store(reinterpret_cast<Vector<Word, 2>*>(task.RowOf(params.out, row)) +
            column / 4,
        {Pack<T::kQ>(sums.at[0] * factor, sums.at[1] * factor),
         Pack<T::kQ>(sums.at[2] * factor, sums.at[3] * factor)});
}

}  // namespace attune::cuda

#endif  // ATTUNE_KERNELS_CUDA_MERGE_H_
