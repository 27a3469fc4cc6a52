#ifndef ATTUNE_TUNER_CPU_STAGE_H_
#define ATTUNE_TUNER_CPU_STAGE_H_

#include <cstddef>
#include <memory>
#include <span>

#include "tuner/backend.h"
#include "tuner/cpu/cache_guard.h"
#include "tuner/cpu/family.h"
#include "tuner/cpu/kv_copies.h"

namespace attune::tuner::cpu {

class CpuStage final : public Stage {
 public:
  static double Bytes(const Problem& problem, size_t cold_bytes);

  // Reading `cold_bytes` empties the CPU's caches.
  CpuStage(const Problem& problem, const Tensors& tensors, size_t cold_bytes,
           std::span<const Family> families, Executor& threads);

  std::unique_ptr<Trial> MakeTrial(const Candidate& candidate) override;
  void GetReadyToTime() override;
  double KernelSeconds() const override { return kernel_seconds_; }

 private:
  class CpuTrial;

  // Returns the seconds taken. If `guarded`, throws if the call changes whole_.
  double Call(const Kernel& kernel, KvCopies& copies, bool guarded);

  Operands operands_;
  std::span<const Family> families_;
  Executor& threads_;
  KvCopies whole_;
  KvCopies cold_;  // Filled when first timed on.
  CacheGuard cache_guard_;
  Buffer workspace_;
  double kernel_seconds_ = 0;
};

}  // namespace attune::tuner::cpu

#endif  // ATTUNE_TUNER_CPU_STAGE_H_
