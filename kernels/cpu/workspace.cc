#include "kernels/cpu/workspace.h"

namespace attune::cpu {

WorkspaceLayout::WorkspaceLayout(const Problem& problem,
                                 const WorkspaceNeeds& needs)
    : workers_(needs.workers), task_rows_(needs.task_rows) {
  const size_t rows = needs.task_rows;
  const size_t tiles = needs.block_tiles;
  const int v_dim = problem.ValueDim();
  runs_ = shared_.Add<TaskQueue::Run>(needs.workers);
  tasks_ = shared_.Add<Task>(needs.tasks);
  finished_ = shared_.Add<int>(needs.slots);
  partial_out_ = shared_.Add<float>(needs.slots * rows * v_dim);
  partial_states_ = shared_.Add<SoftmaxState>(needs.slots * rows);

  const TileLayout tile(problem.kv_dtype, problem.head_dim, v_dim);
  queries_ = worker_.Add<Word>(rows * RoundUp(problem.head_dim, kPanelWidth));
  scores_ = worker_.Add<float>(tiles * kTileKeys * needs.tile_rows);
  outputs_ = worker_.Add<float>(rows * RoundUp(v_dim, kPanelWidth));
  rows_ = worker_.Add<RowState>(rows);
  query_terms_ = worker_.Add<RowTerms>(rows);
  tiles_ = worker_.Add<Word>(
      needs.stages_blocks ? tiles * tile.Words() * tile.pack : 0);
  tile_offsets_ = worker_.Add<ptrdiff_t>(tiles);
  prefetch_route_ =
      worker_.Add<const char*>((2 * tiles + 1) * kMaxPrefetchStreams);
}

Partials WorkspaceLayout::SplitResults(std::byte* base) const {
  return {At<float>(base, partial_out_),
          At<SoftmaxState>(base, partial_states_), task_rows_};
}

Scratch WorkspaceLayout::WorkerScratch(std::byte* base, int worker) const {
  base += shared_.bytes() + worker * worker_.bytes();
  return {At<Word>(base, queries_),
          At<float>(base, scores_),
          At<float>(base, outputs_),
          At<RowState>(base, rows_),
          At<RowTerms>(base, query_terms_),
          At<Word>(base, tiles_),
          At<ptrdiff_t>(base, tile_offsets_),
          At<const char*>(base, prefetch_route_)};
}

}  // namespace attune::cpu
