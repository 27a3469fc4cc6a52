// Cuts a problem into the flash kernel's tasks.

#ifndef ATTUNE_KERNELS_CPU_PLAN_H_
#define ATTUNE_KERNELS_CPU_PLAN_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "attune/config.h"
#include "attune/problem.h"
#include "kernels/cpu/call.h"

namespace attune::cpu {

// The most rows that any sequence has for one KV head.
int MostRows(const Problem& problem);

// The unsplit task for these rows, over the keys that they see.
Task WholeTask(const Problem& problem, int sequence, int kv_head, int first_row,
               int rows);

// Lines all row blocks up, and cuts the line into target_parallelism pieces of
// equal work. A block that a cut falls in has its keys split there.
class Plan {
 public:
  // `config` is resolved. Both arguments must outlive the plan.
  Plan(const Problem& problem, const Config& config);

  size_t tasks() const { return tasks_; }
  // Split tasks, each of which needs a slot for its partial result. Fewer than
  // twice target_parallelism, however long the context.
  int slots() const { return slots_; }

  // Writes tasks() tasks in the cache's order, so that a worker's run of them
  // shares its keys. Within a head the last rows, which see most, come first.
  void Write(Task* tasks) const;

 private:
  template <class Visit>
  void ForEachRowBlock(int sequence, const Visit& visit) const;
  template <class Visit>
  void ForEachTask(const Visit& visit) const;

  const Problem& problem_;
  const Config& config_;
  double total_work_ = 0;
  size_t tasks_ = 0;
  int slots_ = 0;
};

// Where a worker's equal share of the planned work starts.
size_t FirstTaskOf(std::span<const Task> tasks, int worker, int workers);

}  // namespace attune::cpu

#endif  // ATTUNE_KERNELS_CPU_PLAN_H_
