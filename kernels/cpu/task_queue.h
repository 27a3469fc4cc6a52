#ifndef ATTUNE_KERNELS_CPU_TASK_QUEUE_H_
#define ATTUNE_KERNELS_CPU_TASK_QUEUE_H_

#include <atomic>
#include <cstddef>
#include <new>

#include "attune/buffer.h"

namespace attune::cpu {

// Deals each worker a run of tasks. One that finishes its run helps with the
// others', so any executor balances the load, even a static one.
class TaskQueue {
 public:
  struct alignas(Buffer::kAlignment) Run {
    std::atomic<size_t> next;
    size_t end;
  };

  // `runs` is memory for one Run per worker, which starts at
  // first_task(worker).
  template <class FirstTask>
  TaskQueue(size_t tasks, int workers, Run* runs, const FirstTask& first_task)
      : runs_(runs), workers_(workers) {
    for (int i = workers - 1; i >= 0; --i) {
      const size_t first = first_task(i);
      new (runs + i) Run{first, tasks};
      tasks = first;
    }
  }

  // Calls visit(task, whether task + 1 is in the same run) until none is left.
  template <class Visit>
  void Drain(int worker, const Visit& visit) const {
    for (int i = 0; i < workers_; ++i) {
      Run& run = runs_[(worker + i) % workers_];
      // Reading first leaves a finished run's cache line shared.
      while (run.next.load(std::memory_order_relaxed) < run.end) {
        const size_t task = run.next.fetch_add(1, std::memory_order_relaxed);
        if (task < run.end) visit(task, task + 1 < run.end);
      }
    }
  }

 private:
  Run* runs_;
  int workers_;
};

}  // namespace attune::cpu

#endif  // ATTUNE_KERNELS_CPU_TASK_QUEUE_H_
