#include "tuner/cpu/reference_loop.h"

#include <algorithm>
#include <ctime>
#include <vector>

#include "tuner/cpu/limits.h"
#include "tuner/stopwatch.h"

namespace attune::tuner::cpu {
namespace {

double ThreadSeconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * time.tv_nsec;
}

}  // namespace

Disturbance Observe(const std::function<void()>& work, Executor& threads,
                    bool spinning) {
  const Stopwatch clock;
  std::vector<Disturbance> by_worker(threads.Workers());
  threads.ForEach(threads.Workers(), [&](int worker) {
    by_worker[worker].lost_seconds = ThreadSeconds() - clock.Seconds();
  });
  work();
  threads.ForEach(threads.Workers(), [&](int worker) {
    by_worker[worker].lost_seconds += clock.Seconds() - ThreadSeconds();
    by_worker[worker].reference_seconds = ReferenceSeconds();
  });
  Disturbance worst;
  for (const auto [reference_seconds, lost_seconds] : by_worker) {
    worst.reference_seconds =
        std::max(worst.reference_seconds, reference_seconds);
    if (spinning)
      worst.lost_seconds = std::max(worst.lost_seconds, lost_seconds);
  }
  return worst;
}

}  // namespace attune::tuner::cpu
