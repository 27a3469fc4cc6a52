#include "bench/peers/thread_turns.h"

#include <omp.h>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include "hwy/contrib/thread_pool/topology.h"
#include "tuner/errors.h"
#include "tuner/stopwatch.h"

namespace attune::bench::peers {
namespace {

int CountRunningThreads() {
  int running = 0;
  for (const auto& task :
       std::filesystem::directory_iterator("/proc/self/task")) {
    std::string stat;
    std::getline(std::ifstream(task.path() / "stat"), stat);
    // The state follows the name, which is in brackets.
    if (stat.find(") R ") != std::string::npos) ++running;
  }
  return running;
}

// Both runtimes only ask their workers to sleep, and do not wait for it.
void AwaitOthersAsleep() {
  constexpr double kPatienceSeconds = 5;
  const tuner::Stopwatch stopwatch;
  while (CountRunningThreads() > 1) {
    if (stopwatch.Seconds() > kPatienceSeconds) {
      throw tuner::DeviceError(
          "idle workers keep spinning, which would spoil the times");
    }
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

}  // namespace

void StartOpenMp() {
  setenv("OMP_WAIT_POLICY", "active", /*replace=*/1);
  // It would pin this thread before the back end has seen which CPUs there are.
  setenv("KMP_AFFINITY", "none", /*replace=*/1);
  omp_get_num_procs();
}

OpenMpTeam::OpenMpTeam(int workers) : workers_(workers) {
  omp_set_dynamic(0);
  omp_set_num_threads(workers);
}

void OpenMpTeam::Run(int count, Function function, const void* context) {
#pragma omp parallel for schedule(static, 1) num_threads(workers_)
  for (int i = 0; i < count; ++i) function(context, i);
}

ThreadTurns::ThreadTurns(tuner::Backend& backend)
    : pool_(dynamic_cast<ThreadPool&>(backend.HostThreads())),
      team_(pool_.Workers()),
      pinned_cpus_(backend.Describe().pinned_cpus) {}

void ThreadTurns::GiveTo(Side side) {
  if (side == side_) return;
  side_ = side;
  if (side == Side::kAttune) {
    // The next parallel region ends the pause.
    omp_pause_resource_all(omp_pause_soft);
    AwaitOthersAsleep();
    pool_.SetSpinning(!pinned_cpus_.empty());
  } else {
    pool_.SetSpinning(false);
    AwaitOthersAsleep();
    // Each turn, as OpenMP does not promise to keep a thread's number.
    team_.ForEach(team_.Workers(), [&](int worker) {
      if (pinned_cpus_.empty()) return;
      hwy::PinThreadToLogicalProcessor(pinned_cpus_[worker]);
    });
  }
}

}  // namespace attune::bench::peers
