// What the tuner needs from a kind of hardware.

#ifndef ATTUNE_TUNER_BACKEND_H_
#define ATTUNE_TUNER_BACKEND_H_

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "attune/executor.h"
#include "attune/problem.h"
#include "tuner/space.h"
#include "tuner/workload.h"

namespace attune::tuner {

struct Machine {
  std::string backend;
  std::string device;
  int threads = 0;
  std::vector<int> pinned_cpus;  // By worker. Empty if they are not pinned.
  std::vector<std::string> targets;
  int64_t last_level_cache_bytes = 0;
  std::string system;      // The operating system and architecture.
  std::string limit_note;  // What the measured limits leave out, if anything.
  // Particular to the back end.
  std::map<std::string, std::string> details = {};
};

using Readings = std::map<std::string, int64_t>;

struct Capabilities {
  std::vector<DType> dtypes;  // `verify` takes the first by default,
  int dtypes_swept = 0;       // and `sweep` this many.
  // Recorded with the results. It changes when times stop being comparable.
  std::string timing_method;
  double seconds_to_compile = 0;  // What a job wants on top of its timing.
};

// What is known of a candidate without running it.
struct Inspection {
  Readings resources;
  std::string pruned;  // Why it is not worth timing, if it is not.
};

// A problem's arrays, in host memory.
struct Tensors {
  Operands operands;
  Tensor<const float> k;
  Tensor<const float> v;
};

struct RowId {
  friend auto operator<=>(const RowId&, const RowId&) = default;

  int sequence;
  int head;
  int token;
};

// Where a candidate cuts one sequence's work, which is where kernels go wrong.
struct Edges {
  std::vector<RowId> rows;  // On both sides of a cut.
  std::vector<int> keys;    // The first after a cut, for the last queries.
};

using StageTimes = std::vector<std::pair<std::string, double>>;

// One candidate on one problem. A call appends each sequence's new tokens to
// the cache, and then attends. Both kinds of call may throw a KernelError.
class Trial {
 public:
  virtual ~Trial() = default;

  virtual Edges EdgesOf(int sequence) const = 0;
  // One call on the present contents of the operands, for checking.
  virtual void Run() = 0;
  // The seconds that one call takes.
  virtual double Time() = 0;
  // About what Time takes besides, such as to empty a cache.
  virtual double SecondsUntimed() const { return 0; }
  // The seconds of each stage of the last timed call, if it has stages.
  virtual StageTimes LastStages() const { return {}; }
};

// A problem's data on the device, which its trials share.
class Stage {
 public:
  virtual ~Stage() = default;

  virtual bool CompilesAhead() const { return false; }
  // Names the trials that may be wanted next, the likeliest first, so that they
  // can be compiled side by side.
  virtual void Anticipate(std::span<const Candidate> /*candidates*/) {}

  // The trial must not outlive the stage. May throw a KernelError.
  virtual std::unique_ptr<Trial> MakeTrial(const Candidate& candidate) = 0;

  // Does now what the first timed call would, so that no candidate is blamed
  // for it.
  virtual void GetReadyToTime() {}

  // All the time that its trials have spent in kernels, if it is known.
  virtual double KernelSeconds() const { return 0; }
};

// What else went on while some work ran.
struct Disturbance {
  double reference_seconds = 0;  // Of a fixed loop, straight afterwards.
  double lost_seconds = 0;       // By the worker that other programs hit worst.
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual Machine Describe() const = 0;
  virtual Capabilities Offers() const = 0;
  // Threads for making inputs and running the oracle.
  virtual Executor& HostThreads() = 0;

  // The first family holds the untuned default.
  virtual std::vector<FamilySpace> Families(const Problem& problem) const = 0;

  // Throws an InputError unless a winner for this problem would be of use.
  virtual void RequireSweepable(const Problem& problem) const = 0;
  // One for each candidate. Calls on_done(how many are done) as it goes.
  virtual std::vector<Inspection> Inspect(
      const Problem& /*problem*/, std::span<const Candidate> candidates,
      const std::function<void(size_t)>& /*on_done*/) {
    return std::vector<Inspection>(candidates.size());
  }

  // The host memory that the problem's Inputs and a stage take.
  virtual double HostBytes(const Problem& problem) const = 0;
  // What the arguments point to must outlive the stage.
  virtual std::unique_ptr<Stage> Prepare(const Problem& problem,
                                         const Tensors& tensors) = 0;

  // Fresh samples of the hardware's limits, per second.
  virtual double MeasurePeakFlops(DType dtype) = 0;
  virtual double MeasureReadBytes() = 0;
  virtual Disturbance Observe(const std::function<void()>& work) {
    work();
    return {};
  }
  // Such as the clocks at this moment.
  virtual Readings ReadConditions() const { return {}; }
};

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_BACKEND_H_
