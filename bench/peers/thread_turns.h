#ifndef ATTUNE_BENCH_PEERS_THREAD_TURNS_H_
#define ATTUNE_BENCH_PEERS_THREAD_TURNS_H_

#include <vector>

#include "attune/executor.h"
#include "attune/thread_pool.h"
#include "tuner/backend.h"

namespace attune::bench::peers {

// Call this first. OpenMP reads its settings and counts its CPUs once, and
// would find only one after the back end has pinned this thread.
void StartOpenMp();

// The threads on which both peers run.
class OpenMpTeam final : public Executor {
 public:
  explicit OpenMpTeam(int workers);

  int Workers() const override { return workers_; }
  void Run(int count, Function function, const void* context) override;

 private:
  int workers_;
};

enum class Side { kAttune, kPeers };

// Gives the CPUs to Attune's workers or to OpenMP's. Those whose turn it is
// spin between calls, and the others sleep.
class ThreadTurns {
 public:
  // Takes a CPU back end, which has the first turn.
  explicit ThreadTurns(tuner::Backend& backend);

  // Throws if the other side's workers do not go to sleep.
  void GiveTo(Side side);

  // For use in the peers' turn.
  Executor& peer_threads() { return team_; }

 private:
  ThreadPool& pool_;
  OpenMpTeam team_;
  std::vector<int> pinned_cpus_;
  Side side_ = Side::kAttune;
};

}  // namespace attune::bench::peers

#endif  // ATTUNE_BENCH_PEERS_THREAD_TURNS_H_
