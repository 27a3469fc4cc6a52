// Runs a sweep in a worker process, and starts another when a kernel takes that
// one down. The new worker learns the rest from the results file.

#ifndef ATTUNE_TUNER_SUPERVISOR_H_
#define ATTUNE_TUNER_SUPERVISOR_H_

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace attune::tuner {

// What a worker was doing when it died, and what became of it.
struct Casualty {
  int job;
  std::string candidate;  // As it was given to Watch. Empty between trials.
  std::string fault;
};

// A worker's line to its supervisor.
class Watchdog {
 public:
  struct Shared;
  static constexpr int kNoJob = -1;

  explicit Watchdog(Shared& shared) : shared_(shared) {}

  // A death with no job ends the sweep.
  void SetJob(int job) const;
  // Runs a call into the candidate. It counts as hung after `seconds`, and a
  // DeviceError from it ends this worker.
  void Watch(std::string_view candidate, double seconds,
             const std::function<void()>& call) const;

 private:
  Shared& shared_;
};

// Returns the exit status of the first worker that finishes. Each is told of
// all earlier deaths. None outlives this process, which must have no other
// threads and no GPU context yet. `work` must not throw, and flushes its own
// output.
int Supervise(
    const std::function<int(const Watchdog&, std::span<const Casualty>)>& work);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_SUPERVISOR_H_
