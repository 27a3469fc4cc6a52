#include "kernels/cpu/workspace.h"

namespace attune::cpu {
namespace {

// Adds an aligned array to a region of `bytes` bytes, and returns its offset.
template <class T>
size_t Take(size_t& bytes, size_t count) {
  const size_t offset = bytes;
  bytes += RoundUp(count * sizeof(T), Buffer::kAlignment);
  return offset;
}

}  // namespace

WorkspaceLayout::WorkspaceLayout(const Problem& problem,
                                 const WorkspaceNeeds& needs)
    : workers_(needs.workers), task_rows_(needs.task_rows) {
  const size_t rows = needs.task_rows;
  const size_t tiles = needs.block_tiles;
  const int v_dim = problem.ValueDim();
  runs_ = Take<TaskQueue::Run>(shared_bytes_, needs.workers);
  tasks_ = Take<Task>(shared_bytes_, needs.tasks);
  finished_ = Take<int>(shared_bytes_, needs.slots);
  partial_out_ = Take<float>(shared_bytes_, needs.slots * rows * v_dim);
  partial_states_ = Take<SoftmaxState>(shared_bytes_, needs.slots * rows);

  const TileLayout tile(problem.kv_dtype, problem.head_dim, v_dim);
  queries_ =
      Take<Word>(worker_bytes_, rows * RoundUp(problem.head_dim, kPanelWidth));
  scores_ = Take<float>(worker_bytes_, tiles * kTileKeys * needs.tile_rows);
  outputs_ = Take<float>(worker_bytes_, rows * RoundUp(v_dim, kPanelWidth));
  rows_ = Take<RowState>(worker_bytes_, rows);
  query_terms_ = Take<RowTerms>(worker_bytes_, rows);
  tiles_ =
      Take<Word>(worker_bytes_,
                 needs.stages_blocks ? tiles * tile.Words() * tile.pack : 0);
  tile_offsets_ = Take<ptrdiff_t>(worker_bytes_, tiles);
  prefetch_route_ =
      Take<const char*>(worker_bytes_, (2 * tiles + 1) * kMaxPrefetchStreams);

  // Hardware prefetchers run on to the end of a page, and would pull a
  // neighbour's lines away from it.
  constexpr size_t kPage = 4096;
  shared_bytes_ += kPage;
  worker_bytes_ += kPage;
}

Partials WorkspaceLayout::SplitResults(std::byte* base) const {
  return {At<float>(base, partial_out_),
          At<SoftmaxState>(base, partial_states_), task_rows_};
}

Scratch WorkspaceLayout::WorkerScratch(std::byte* base, int worker) const {
  base += shared_bytes_ + worker * worker_bytes_;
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
