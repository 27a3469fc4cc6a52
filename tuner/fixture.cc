#include "tuner/fixture.h"

#include "tuner/layer/families.h"
#include "tuner/layer/fixtures.h"
#include "tuner/quotas.h"

namespace attune::tuner {
namespace {

class AttentionFixture final : public Fixture {
 public:
  AttentionFixture(const Workload& workload, uint64_t seed, Backend& backend)
      : workload_(workload),
        backend_(backend),
        inputs_(workload_, seed, backend.HostThreads()),
        checker_(workload_, inputs_, seed, backend.HostThreads()) {}

  std::unique_ptr<Stage> Prepare(DType dtype) override {
    return backend_.Prepare(workload_.ToProblem(dtype), inputs_.tensors());
  }
  Verdict Check(Trial& trial, DType dtype) override {
    return checker_.Check(trial, dtype);
  }

 private:
  Workload workload_;
  Backend& backend_;
  Inputs inputs_;
  Checker checker_;
};

double HostBytes(const Job& job, const Backend& backend) {
  const auto of_part = [&](const Job& part) {
    return part.workload.IsProduct()
               ? layer::ProductBytes(part.product(), backend.Describe())
               : backend.HostBytes(part.problem());
  };
  if (job.workload.op != Op::kLayer) return of_part(job);
  const auto [qkv, attention, out] = PartsOf(job);
  return of_part(qkv) + of_part(attention) + of_part(out);
}

}  // namespace

std::unique_ptr<Fixture> MakeFixture(const Workload& workload, uint64_t seed,
                                     Backend& backend) {
  if (workload.IsProduct())
    return layer::MakeProductFixture(workload, seed, backend);
  if (workload.op == Op::kLayer)
    return layer::MakeLayerFixture(workload, seed, backend);
  return std::make_unique<AttentionFixture>(workload, seed, backend);
}

std::vector<FamilySpace> FamiliesOf(const Job& job, const Backend& backend) {
  if (job.workload.op == Op::kAttention) return backend.Families(job.problem());
  const Machine machine = backend.Describe();
  if (machine.backend != "cpu") {
    throw InputError("op={} runs only on the CPU", NameOf(job.workload.op));
  }
  return {job.workload.IsProduct() ? layer::ProductSpace(job, machine.threads)
                                   : layer::LayerSpace(job, machine.threads)};
}

void RequireRunnable(const Job& job, const Backend& backend) {
  try {
    if (!job.workload.IsProduct()) backend.RequireSweepable(job.problem());
    if (job.workload.op != Op::kAttention) FamiliesOf(job, backend);
  } catch (const InputError& error) {
    throw InputError("{}: {}", job.workload.name, error.what());
  }
  RequireMemory(job.workload.name, HostBytes(job, backend));
}

}  // namespace attune::tuner
