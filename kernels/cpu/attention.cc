#include "attune/attention.h"

#include <algorithm>

#include "kernels/cpu/call.h"
#include "kernels/cpu/merge_splits.h"
#include "kernels/cpu/plan.h"
#include "kernels/cpu/target_kernels.h"
#include "kernels/cpu/task_queue.h"
#include "kernels/cpu/validate_call.h"
#include "kernels/cpu/workspace.h"

namespace attune {
namespace cpu {
namespace {

const DTypeKernels& KernelsOf(const Problem& problem, const Config& config) {
  return KernelsFor(config.target).For(problem.kv_dtype);
}

int WorkersFor(size_t tasks, int workers) {
  return static_cast<int>(std::min<size_t>(tasks, workers));
}

WorkspaceNeeds FlashNeeds(const Problem& problem, const Config& config,
                          const Plan& plan, int workers) {
  return {.workers = WorkersFor(plan.tasks(), workers),
          .tasks = plan.tasks(),
          .slots = plan.slots(),
          .task_rows = config.block_m,
          .tile_rows = config.vtile,
          .block_tiles = config.block_n / kTileKeys,
          .stages_blocks = problem.cache == CacheKind::kPlain ||
                           (KernelsOf(problem, config).widens &&
                            config.block_m >= kMinRowsToWidenBlocks)};
}

// Counts the rows that shorter sequences lack too.
size_t ThreePassTasks(const Problem& problem) {
  return problem.sequences.size() * problem.kv_heads * MostRows(problem);
}

WorkspaceNeeds ThreePassNeeds(const Problem& problem, int workers) {
  int kv_len = 0;
  for (const Sequence& sequence : problem.sequences) {
    kv_len = std::max(kv_len, sequence.kv_len);
  }
  return {.workers = WorkersFor(ThreePassTasks(problem), workers),
          .block_tiles = DivCeil(kv_len, kTileKeys)};
}

Status RunFlash(Call& call, Executor& executor, Buffer& workspace) {
  const Plan plan(call.problem, call.config);
  const WorkspaceNeeds needs =
      FlashNeeds(call.problem, call.config, plan, executor.Workers());
  const WorkspaceLayout layout(call.problem, needs);
  const Status status = workspace.Reserve(layout.bytes());
  if (!status.ok()) return status;

  std::byte* const base = workspace.data();
  Task* const tasks = layout.Tasks(base);
  int* const finished = layout.Finished(base);
  plan.Write(tasks);
  std::fill_n(finished, plan.slots(), 0);
  call.partials = layout.SplitResults(base);
  const TaskKernel flash = KernelsOf(call.problem, call.config).flash;
  const TaskQueue queue(
      plan.tasks(), needs.workers, layout.Runs(base), [&](int worker) {
        return FirstTaskOf({tasks, plan.tasks()}, worker, needs.workers);
      });
  executor.ForEach(needs.workers, [&](int worker) {
    const Scratch scratch = layout.WorkerScratch(base, worker);
    Lookahead lookahead;
    queue.Drain(worker, [&](size_t index, bool has_next) {
      const Task& task = tasks[index];
      lookahead = {lookahead.next == &task, has_next ? &task + 1 : nullptr};
      flash(call, task, lookahead, scratch);
      if (task.splits > 1) MergeSplits(call, task, finished);
    });
  });
  return {};
}

Status RunThreePass(const Call& call, Executor& executor, Buffer& workspace) {
  const Problem& problem = call.problem;
  const WorkspaceNeeds needs = ThreePassNeeds(problem, executor.Workers());
  const WorkspaceLayout layout(problem, needs);
  const Status status = workspace.Reserve(layout.bytes());
  if (!status.ok()) return status;

  const size_t rows = MostRows(problem);
  const TaskKernel three_pass = KernelsOf(problem, call.config).three_pass;
  const size_t tasks = ThreePassTasks(problem);
  const TaskQueue queue(
      tasks, needs.workers, layout.Runs(workspace.data()),
      [&](int worker) { return tasks * worker / needs.workers; });
  executor.ForEach(needs.workers, [&](int worker) {
    const Scratch scratch = layout.WorkerScratch(workspace.data(), worker);
    queue.Drain(worker, [&](size_t index, bool /*has_next*/) {
      const int row = static_cast<int>(index % rows);
      const int kv_head = static_cast<int>(index / rows % problem.kv_heads);
      const int sequence = static_cast<int>(index / rows / problem.kv_heads);
      if (row < problem.sequences[sequence].q_len * problem.GroupSize()) {
        three_pass(call, WholeTask(problem, sequence, kv_head, row, /*rows=*/1),
                   Lookahead(), scratch);
      }
    });
  });
  return {};
}

// `call` has the caller's problem and config.
Status Run(Call call, Executor& executor, Buffer& workspace) {
  if (executor.Workers() < 1) {
    return Status::Error("the executor has no workers");
  }
  call.config = Resolve(call.problem, call.config, executor.Workers());
  call.problem.v_dim = call.problem.ValueDim();
  call.problem.scale = call.problem.Scale();
  if (call.config.family == kFlashFamily) {
    return RunFlash(call, executor, workspace);
  }
  call.config.block_d = kMaxHeadDim;
  return RunThreePass(call, executor, workspace);
}

}  // namespace
}  // namespace cpu

Status Attend(const Problem& problem, const Config& config,
              const Operands& operands, const KvCache& cache,
              Executor& executor, Buffer& workspace) {
  const Status status = cpu::ValidateCall(problem, config, operands, cache);
  if (!status.ok()) return status;
  return cpu::Run(
      {problem, config, operands, cache.words(), cpu::CacheLayout(cache)},
      executor, workspace);
}

Status Attend(const Problem& problem, const Config& config,
              const Operands& operands, const PlainKv& kv, Executor& executor,
              Buffer& workspace) {
  const Status status = cpu::ValidateCall(problem, config, operands, kv);
  if (!status.ok()) return status;
  return cpu::Run({problem, config, operands, /*cache=*/nullptr,
                   cpu::CacheLayout(CacheShape()), kv},
                  executor, workspace);
}

size_t WorkspaceBytes(const Problem& problem, const Config& config,
                      int workers) {
  const Config resolved = Resolve(problem, config, workers);
  const cpu::WorkspaceNeeds needs =
      resolved.family == kFlashFamily
          ? cpu::FlashNeeds(problem, resolved, cpu::Plan(problem, resolved),
                            workers)
          : cpu::ThreePassNeeds(problem, workers);
  return cpu::WorkspaceLayout(problem, needs).bytes();
}

}  // namespace attune
