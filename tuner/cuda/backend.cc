#include "tuner/cuda/backend.h"

#include <utility>

#include "attune/thread_pool.h"
#include "tuner/cpu/placement.h"
#include "tuner/cuda/clocks.h"
#include "tuner/cuda/hopper_family.h"
#include "tuner/cuda/mma_family.h"
#include "tuner/cuda/parts.h"
#include "tuner/cuda/sources.h"
#include "tuner/cuda/stage.h"
#include "tuner/cuda/tile/family.h"
#include "tuner/families.h"
#include "tuner/inputs.h"
#include "tuner/quotas.h"
#include "tuner/system_name.h"

namespace attune::tuner::cuda {
namespace {

attune::cuda::Problem AsSwept(const Problem& problem) {
  if (problem.cache == CacheKind::kRing || problem.cache == CacheKind::kPlain) {
    throw InputError("on a GPU, the cache must be contiguous or paged");
  }
  const attune::cuda::Problem device =
      ToDevice(problem, Arrangement::For(problem));
  if (const Status status = Validate(device); !status.ok()) {
    throw InputError("on a GPU, {}", status.message());
  }
  return device;
}

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(Parts parts)
      : parts_(std::move(parts)),
        pool_(cpu::Place(cpu::AllowedCpus(), CpuQuota(), parts_.threads)
                  .threads) {
    if (!parts_.gpu) return;
    MakeCaches();
    meter_ = std::make_unique<Meter>(*parts_.gpu, *binaries_);
    try {
      clocks_ = std::make_unique<Clocks>(parts_.gpu->PciBusId());
    } catch (const InputError& error) {
      why_no_clocks_ = error.what();  // Some containers leave NVML out.
    }
  }

  Machine Describe() const override {
    const Gpu& gpu = RequireGpu();
    const Architecture& architecture = parts_.architecture;
    Machine machine;
    machine.backend = "cuda";
    machine.device = gpu.Name();
    machine.threads = 1;
    machine.targets = {architecture.name};
    machine.last_level_cache_bytes = static_cast<int64_t>(gpu.L2Bytes());
    machine.system = SystemName();
    if (architecture.major == 10) {
      machine.limit_note =
          "the compute limit is that of mma.sync, and this GPU has faster "
          "matrix instructions";
    }
    machine.details = {
        {"multiprocessors", fmt::to_string(architecture.multiprocessors)},
        {"memory", fmt::format("{} MiB", gpu.MemoryBytes() >> 20)},
        {"CUDA", gpu.DriverVersion()},
        {"compiler", binaries_->compiler().Version()},
        {"driver", clocks_ ? clocks_->DriverRelease() : why_no_clocks_}};
    for (const auto& [family, binaries] : own_binaries_) {
      machine.details[family + " compiler"] = binaries->compiler().Version();
    }
    return machine;
  }

  Capabilities Offers() const override {
    return {.dtypes = {DType::kBF16, DType::kF16, DType::kFP8, DType::kInt8},
            .dtypes_swept = 1,
            .timing_method =
                "append and attend; graph replay between events; cold L2; "
                "interleaved samples; medians; v1",
            .seconds_to_compile = 20};
  }

  Executor& HostThreads() override { return pool_; }

  std::vector<FamilySpace> Families(const Problem& problem) const override {
    return SpacesOf(parts_.families, AsSwept(problem), parts_.architecture);
  }

  void RequireSweepable(const Problem& problem) const override {
    // Stages pad such rows, but an engine could not use the winner.
    if (problem.head_dim % 8 != 0 || problem.ValueDim() % 8 != 0) {
      throw InputError("on a GPU, head_dim and v_dim must be multiples of 8");
    }
    Families(problem);
    if (!parts_.gpu) return;
    const double needed = DeviceData::Bytes(problem);
    const auto installed = static_cast<double>(parts_.gpu->MemoryBytes());
    if (needed > 0.85 * installed) {
      throw InputError(
          "it needs {:.1f} GB of GPU memory, and the GPU has {:.1f}",
          needed / 1e9, installed / 1e9);
    }
  }

  std::vector<Inspection> Inspect(
      const Problem& problem, std::span<const Candidate> candidates,
      const std::function<void(size_t)>& on_done) override {
    if (!binaries_) MakeCaches();
    const attune::cuda::Problem device = AsSwept(problem);
    std::vector<Kernel> kernels;
    std::map<std::string, std::vector<std::string>> sources;  // By family.
    for (const Candidate& candidate : candidates) {
      kernels.push_back(
          Find(parts_.families, candidate).bind(device, candidate.config));
      sources[candidate.family].push_back(
          kernels.back().entry_points.at(0).source);
    }
    std::vector<Inspection> inspections;
    for (size_t i = 0; i < kernels.size(); ++i) {
      const std::string& family = candidates[i].family;
      try {
        inspections.push_back(cuda::Inspect(
            kernels[i], CacheOf(family, own_binaries_, *binaries_),
            sources[family], parts_.architecture));
      } catch (const KernelError& error) {
        throw KernelError(
            fmt::format("{}: {}", ToString(candidates[i]), error.what()));
      }
      on_done(i + 1);
    }
    return inspections;
  }

  double HostBytes(const Problem& problem) const override {
    if (!parts_.gpu) return 0;
    // A quarter more, for the 16-bit copy of K or V on its way to the GPU.
    return Inputs::Bytes(problem) * 1.25;
  }

  std::unique_ptr<Stage> Prepare(const Problem& problem,
                                 const Tensors& tensors) override {
    AsSwept(problem);
    return std::make_unique<CudaStage>(
        problem, tensors, Arrangement::For(problem),
        Bench{RequireGpu(), *binaries_, *meter_, pool_, parts_.families,
              own_binaries_});
  }

  // 8-bit values are widened, so they meet the same limit.
  double MeasurePeakFlops(DType /*dtype*/) override {
    RequireGpu();
    return meter_->PeakFlops();
  }

  double MeasureReadBytes() override {
    RequireGpu();
    return meter_->ReadBytes();
  }

  Disturbance Observe(const std::function<void()>& work) override {
    work();
    return {.reference_seconds = meter_->ReferenceSeconds()};
  }

  Readings ReadConditions() const override {
    return clocks_ ? clocks_->Read() : Readings();
  }

 private:
  Gpu& RequireGpu() const {
    if (!parts_.gpu) throw InputError("--arch goes only with --dry-run");
    return *parts_.gpu;
  }

  void MakeCaches() {
    const Path folder =
        parts_.cache_folder.empty() ? UserCacheFolder() : parts_.cache_folder;
    binaries_ = std::make_unique<CompileCache>(
        parts_.make_compiler(parts_.architecture.name), folder, pool_);
    for (const Family& family : parts_.families) {
      if (!family.make_compiler) continue;
      if (auto compiler = family.make_compiler(parts_.architecture)) {
        own_binaries_[family.name] =
            std::make_shared<CompileCache>(std::move(compiler), folder, pool_);
      }
    }
  }

  Parts parts_;
  ThreadPool pool_;
  std::unique_ptr<CompileCache> binaries_;
  OwnCaches own_binaries_;
  std::unique_ptr<Meter> meter_;
  std::unique_ptr<Clocks> clocks_;
  std::string why_no_clocks_;
};

}  // namespace

std::unique_ptr<Backend> MakeBackend(Parts parts) {
  return std::make_unique<CudaBackend>(std::move(parts));
}

std::unique_ptr<Backend> MakeBackend(int device, int threads,
                                     const std::vector<Family>& families) {
  auto gpu = std::make_unique<Gpu>(kDriverLibrary, device);
  const Architecture architecture = gpu->architecture();
  return MakeBackend({.gpu = std::move(gpu),
                      .architecture = architecture,
                      .threads = threads,
                      .families = families});
}

std::unique_ptr<Backend> MakeOfflineBackend(
    const std::string& architecture, int threads,
    const std::vector<Family>& families) {
  return MakeBackend({.gpu = nullptr,
                      .architecture = Architecture::Named(architecture),
                      .threads = threads,
                      .families = families});
}

std::vector<Family> BuiltInFamilies() {
  return {MmaFamily(), HopperFamily(), TileFamily()};
}

std::string CompilerVersion() { return MakeNvrtc("sm_80")->Version(); }

std::vector<std::string> GpuNames() {
  std::vector<std::string> names;
  try {
    const Driver driver(kDriverLibrary);
    for (int i = 0; i < CountGpus(driver); ++i)
      names.push_back(NameOfGpu(driver, i));
  } catch (const InputError&) {
    return {};  // There is no driver, or it finds no GPU.
  }
  return names;
}

}  // namespace attune::tuner::cuda
