#include "tuner/cpu/backend.h"

#include <algorithm>
#include <atomic>
#include <new>
#include <utility>

#include "attune/thread_pool.h"
#include "hwy/contrib/thread_pool/topology.h"
#include "kernels/cpu/cache_layout.h"
#include "tuner/cpu/limits.h"
#include "tuner/cpu/placement.h"
#include "tuner/cpu/reference_loop.h"
#include "tuner/cpu/stage.h"
#include "tuner/errors.h"
#include "tuner/families.h"
#include "tuner/inputs.h"
#include "tuner/quotas.h"
#include "tuner/system_name.h"

namespace attune::tuner::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  CpuBackend(int threads, std::vector<Family> families)
      : families_(std::move(families)),
        placement_(Place(AllowedCpus(), CpuQuota(), threads)),
        cold_bytes_(ColdBytes(placement_.last_level_cache_bytes)),
        pool_(placement_.threads) {
    if (placement_.cpus.empty()) return;
    hwy::GetThreadAffinity(callers_mask_);
    std::atomic<bool> pinned = true;
    pool_.ForEach(placement_.threads, [&](int worker) {
      if (!hwy::PinThreadToLogicalProcessor(placement_.cpus[worker])) {
        pinned = false;
      }
    });
    if (!pinned) placement_.cpus.clear();
    // As in an engine's token loop. Spinning on a shared CPU would starve it.
    pool_.SetSpinning(pinned);
  }

  ~CpuBackend() override {
    if (callers_mask_.Any()) hwy::SetThreadAffinity(callers_mask_);
  }

  Machine Describe() const override {
    return {.backend = "cpu",
            .device = std::string(DeviceName()),
            .threads = placement_.threads,
            .pinned_cpus = placement_.cpus,
            .targets = {Targets().begin(), Targets().end()},
            .last_level_cache_bytes = placement_.last_level_cache_bytes,
            .system = SystemName(),
            .limit_note = LimitNote()};
  }

  Capabilities Offers() const override {
    return {
        .dtypes = {DType::kF32, DType::kBF16, DType::kF16, DType::kInt8},
        .dtypes_swept = 2,
        .timing_method =
            "append and attend; cold KV up to 8 tokens; interleaved samples "
            "of 2 ms or more; medians; v1"};
  }

  Executor& HostThreads() override { return pool_; }

  std::vector<FamilySpace> Families(const Problem& problem) const override {
    return SpacesOf(families_, problem, placement_.threads);
  }

  void RequireSweepable(const Problem& problem) const override {
    if (const Status status = Validate(problem); !status.ok()) {
      throw InputError("{}", status.message());
    }
    if (problem.page_size % attune::cpu::kTileKeys != 0) {
      throw InputError("on the CPU, page_size must be a multiple of 16");
    }
    Families(problem);
  }

  double HostBytes(const Problem& problem) const override {
    return Inputs::Bytes(problem) + CpuStage::Bytes(problem, cold_bytes_) +
           cold_bytes_;
  }

  std::unique_ptr<Stage> Prepare(const Problem& problem,
                                 const Tensors& tensors) override {
    return std::make_unique<CpuStage>(problem, tensors, cold_bytes_, families_,
                                      pool_);
  }

  double MeasurePeakFlops(DType dtype) override {
    return cpu::MeasurePeakFlops(dtype, pool_);
  }

  Disturbance Observe(const std::function<void()>& work) override {
    return cpu::Observe(work, pool_, /*spinning=*/!placement_.cpus.empty());
  }

  double MeasureReadBytes() override {
    if (read_memory_.size() == 0) {
      if (!read_memory_.Reserve(cold_bytes_).ok()) throw std::bad_alloc();
      // Unwritten pages would all be one page of zeros, which stays in cache.
      const size_t workers = placement_.threads;
      pool_.ForEach(placement_.threads, [&](size_t worker) {
        std::fill(read_memory_.data() + cold_bytes_ * worker / workers,
                  read_memory_.data() + cold_bytes_ * (worker + 1) / workers,
                  std::byte{0x5A});
      });
    }
    return cpu::MeasureReadBytes({read_memory_.data(), cold_bytes_}, pool_);
  }

 private:
  std::vector<Family> families_;
  Placement placement_;
  size_t cold_bytes_;
  ThreadPool pool_;
  hwy::LogicalProcessorSet callers_mask_;
  Buffer read_memory_;
};

}  // namespace

size_t ColdBytes(int64_t cache_bytes) {
  constexpr int64_t kAffordable = int64_t{2} << 30;
  return std::clamp(kAffordable, 4 * cache_bytes, 16 * cache_bytes);
}

std::unique_ptr<Backend> MakeBackend(int threads,
                                     std::vector<Family> families) {
  if (threads < 0 || threads > ThreadPool::kMaxWorkers) {
    throw InputError("--threads must be from 1 to {}", ThreadPool::kMaxWorkers);
  }
  return std::make_unique<CpuBackend>(threads, std::move(families));
}

}  // namespace attune::tuner::cpu
