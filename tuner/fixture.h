// What differs between attention, a product and a layer, for all that tunes or
// times them.

#ifndef ATTUNE_TUNER_FIXTURE_H_
#define ATTUNE_TUNER_FIXTURE_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "tuner/backend.h"
#include "tuner/checker.h"
#include "tuner/job.h"

namespace attune::tuner {

// A workload's inputs and oracle, which all its dtypes share.
class Fixture {
 public:
  virtual ~Fixture() = default;

  // The stage must not outlive the fixture.
  virtual std::unique_ptr<Stage> Prepare(DType dtype) = 0;
  // `trial` is of a stage of that dtype.
  virtual Verdict Check(Trial& trial, DType dtype) = 0;
};

// `backend` must outlive it.
std::unique_ptr<Fixture> MakeFixture(const Workload& workload, uint64_t seed,
                                     Backend& backend);

// One candidate on inputs of its own, for timing outside a sweep.
struct LoneTrial {
  static constexpr uint64_t kSeed = 1;

  LoneTrial(const Job& job, const Candidate& candidate, Backend& backend)
      : dtype(job.dtype),
        fixture(MakeFixture(job.workload, kSeed, backend)),
        stage(fixture->Prepare(dtype)),
        trial(stage->MakeTrial(candidate)) {}

  Verdict Check() const { return fixture->Check(*trial, dtype); }

  DType dtype;
  std::unique_ptr<Fixture> fixture;
  std::unique_ptr<Stage> stage;
  std::unique_ptr<Trial> trial;
};

// The first holds the untuned default. Throws an InputError if there is none.
std::vector<FamilySpace> FamiliesOf(const Job& job, const Backend& backend);

// Throws an InputError if the back end has no kernel for the job, or if it does
// not fit in memory.
void RequireRunnable(const Job& job, const Backend& backend);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_FIXTURE_H_
