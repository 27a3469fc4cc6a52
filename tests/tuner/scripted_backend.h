#ifndef ATTUNE_TESTS_TUNER_SCRIPTED_BACKEND_H_
#define ATTUNE_TESTS_TUNER_SCRIPTED_BACKEND_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tuner/cpu/backend.h"

namespace attune::tuner::test {

// The CPU back end with its clock replaced. Checks run the real kernels, but
// times and limits are the test's to choose.
class ScriptedBackend final : public Backend {
 public:
  static constexpr double kPeakFlops = 1e9;
  static constexpr double kReadBytes = 1e12;

  // Returns the seconds that a timed call takes, or throws a KernelError.
  using Script = std::function<double(const Candidate&)>;

  ScriptedBackend(std::vector<cpu::Family> families, Script script);

  Machine Describe() const override { return real_->Describe(); }
  Capabilities Offers() const override { return real_->Offers(); }
  void RequireSweepable(const Problem& problem) const override {
    real_->RequireSweepable(problem);
  }
  Executor& HostThreads() override { return real_->HostThreads(); }
  std::vector<FamilySpace> Families(const Problem& problem) const override {
    return real_->Families(problem);
  }
  double HostBytes(const Problem& problem) const override {
    return real_->HostBytes(problem);
  }
  std::unique_ptr<Stage> Prepare(const Problem& problem,
                                 const Tensors& tensors) override;
  double MeasurePeakFlops(DType /*dtype*/) override { return kPeakFlops; }
  double MeasureReadBytes() override { return kReadBytes; }
  Disturbance Observe(const std::function<void()>& work) override {
    disturbance = {.reference_seconds = 1};
    work();
    return disturbance;
  }

  // A script may change this, for the sample that it is part of.
  Disturbance disturbance;

 private:
  std::unique_ptr<Backend> real_;
  Script script_;
};

// Has one axis, "id", from 0 (the default) to count - 1. Each value runs the
// library's default kernel.
cpu::Family HonestFamily(std::string name, int count = 1);

// Has one candidate, which runs `attend`.
cpu::Family PlantedFamily(std::string name,
                          decltype(cpu::Kernel::attend) attend);

}  // namespace attune::tuner::test

#endif  // ATTUNE_TESTS_TUNER_SCRIPTED_BACKEND_H_
