// Lays out a call's memory in the caller's workspace.

#ifndef ATTUNE_KERNELS_CPU_WORKSPACE_H_
#define ATTUNE_KERNELS_CPU_WORKSPACE_H_

#include <cstddef>

#include "attune/config.h"
#include "attune/problem.h"
#include "kernels/cpu/call.h"
#include "kernels/cpu/task_queue.h"
#include "kernels/parts.h"

namespace attune::cpu {

// What a family asks for.
struct WorkspaceNeeds {
  int workers = 0;
  size_t tasks = 0;  // Planned ahead.
  int slots = 0;
  int task_rows = 1;
  int tile_rows = 1;
  int block_tiles = 0;
  bool stages_blocks = false;  // Widens or packs them.
};

class WorkspaceLayout {
 public:
  WorkspaceLayout(const Problem& problem, const WorkspaceNeeds& needs);

  size_t bytes() const { return shared_.bytes() + workers_ * worker_.bytes(); }

  TaskQueue::Run* Runs(std::byte* base) const {
    return At<TaskQueue::Run>(base, runs_);
  }
  Task* Tasks(std::byte* base) const { return At<Task>(base, tasks_); }
  // Per slot: how many of the two sides of its merge have finished.
  int* Finished(std::byte* base) const { return At<int>(base, finished_); }
  Partials SplitResults(std::byte* base) const;
  Scratch WorkerScratch(std::byte* base, int worker) const;

 private:
  int workers_;
  int task_rows_;
  Parts shared_;
  Parts worker_;
  // Offsets from the start of the workspace.
  size_t runs_, tasks_, finished_, partial_out_, partial_states_;
  // Offsets from the start of a worker's part.
  size_t queries_, scores_, outputs_, rows_, query_terms_;
  size_t tiles_, tile_offsets_, prefetch_route_;
};

}  // namespace attune::cpu

#endif  // ATTUNE_KERNELS_CPU_WORKSPACE_H_
