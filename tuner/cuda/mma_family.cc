#include "tuner/cuda/mma_family.h"

#include <algorithm>
#include <functional>

#include "fmt/format.h"
#include "kernels/cuda/plan.h"
#include "tuner/cuda/sources.h"
#include "tuner/cuda/task_edges.h"

namespace attune::tuner::cuda {
namespace {

using attune::cuda::kFragment;
using attune::cuda::Tiling;
using attune::cuda::Variant;

Tiling TilingOf(const Settings& settings) {
  return {.block_m = SizeOf(settings, "block_m"),
          .block_n = SizeOf(settings, "block_n"),
          .block_d = SizeOf(settings, "block_d"),
          .warps = SizeOf(settings, "warps"),
          .stages = SizeOf(settings, "stages"),
          .occupancy = SizeOf(settings, "occupancy")};
}

// Only sums and scores are counted exactly, so the compiler has the last word.
bool Fits(const Variant& variant, const Architecture& architecture) {
  constexpr int kOtherRegisters = 40;
  const Tiling& tiling = variant.tiling;
  const int registers =
      variant.ResultFloats() + kOtherRegisters +
      tiling.RowTiles() * tiling.block_n / tiling.KeyWarps() / 2;
  return registers <= 255 &&
         variant.SharedBytes() <= architecture.shared_bytes_per_block &&
         architecture.ResidentBlocks(tiling.Threads(), registers,
                                     variant.SharedBytes()) >= tiling.occupancy;
}

std::vector<Axis> Axes(const attune::cuda::Problem& problem,
                       const Tiling& untuned, int multiprocessors) {
  using Sizes = std::vector<int>;
  const auto axis = [](const char* name, const char* about, const Sizes& sizes,
                       int usual, int max = kMaxParallelism) {
    return Axis{name, about, SizesUpTo(sizes, max, usual)};
  };
  const int rows = MostRows(problem);
  const bool is_decode = untuned.block_m <= 32;
  const int dim = std::max(problem.head_dim, problem.ValueDim());
  const int whole_dim = std::max<int>(std::bit_ceil<unsigned>(dim), 32);
  const int sms = multiprocessors;
  std::vector<Axis> axes = {
      axis("block_n", "keys at a time",
           is_decode ? Sizes{32, 64, 128} : Sizes{32, 48, 64, 96, 128},
           untuned.block_n),
      axis("warps", "warps in a thread block",
           is_decode ? Sizes{2, 4} : Sizes{4, 8}, untuned.warps),
      axis("block_m", "query rows in a thread block",
           is_decode ? Sizes{} : Sizes{64, 128, 256}, untuned.block_m,
           rows > 128 ? 256 : untuned.block_m),
      axis("stages", "pieces of K or V in shared memory",
           is_decode ? Sizes{2, 4, 6} : Sizes{2, 3}, untuned.stages),
      axis("occupancy", "resident blocks for each SM, to compile for",
           // Up to 256 threads on an SM have all the registers they can use.
           is_decode   ? Sizes{4}
           : dim <= 64 ? Sizes{2, 3}
                       : Sizes{3},
           untuned.occupancy),
      axis("block_d", "head-dimension columns at a time",
           {std::max(whole_dim / 2, 64), whole_dim}, untuned.block_d,
           whole_dim)};
  axes.insert(is_decode ? axes.begin() : axes.end(),
              axis("target_parallelism", "blocks to aim for, by splitting keys",
                   {sms, 3 * sms, 4 * sms, 8 * sms},
                   attune::cuda::DefaultParallelism(sms)));
  return axes;
}

// One candidate.
struct MmaKernel {
  MmaKernel(const attune::cuda::Problem& problem, const Settings& settings);

  Cuts CutsOf() const;
  Status Attend(const DeviceCall& call) const;
  void Inspect(const Usage& usage, const Architecture& architecture,
               Inspection& inspection) const;

  attune::cuda::Problem problem;
  Variant variant;
  int target_parallelism;
};

MmaKernel::MmaKernel(const attune::cuda::Problem& problem,
                     const Settings& settings)
    : problem(problem),
      variant{FeaturesOf(problem), TilingOf(settings)},
      target_parallelism(SizeOf(settings, "target_parallelism")) {}

Cuts MmaKernel::CutsOf() const {
  const Tiling& tiling = variant.tiling;
  return {.task = tiling.Task(),
          .splits = SplitsFor(problem, tiling.Task(), target_parallelism),
          .rows = {kFragment, tiling.block_m / tiling.RowWarps()},
          .keys = tiling.block_n / tiling.KeyWarps()};
}

Status MmaKernel::Attend(const DeviceCall& call) const {
  attune::cuda::AttendPlan plan;
  const Status status =
      PlanAttend(call.problem, variant.tiling, target_parallelism, call.lengths,
                 call.cache, call.operands, call.workspace, plan);
  if (!status.ok()) return status;
  call.launch(0, plan.attend, &plan.params);
  call.launch(1, plan.merge, &plan.params);
  return {};
}

void MmaKernel::Inspect(const Usage& usage, const Architecture& architecture,
                        Inspection& inspection) const {
  const int resident = architecture.ResidentBlocks(
      variant.tiling.Threads(), usage.registers, variant.SharedBytes());
  inspection.resources["resident_blocks"] = resident;
  // The default never is pruned, since it is what runs untuned.
  if (variant.tiling == DefaultTiling(problem)) return;
  if (usage.spill_bytes > kHarmlessSpillBytes) {
    inspection.pruned = fmt::format("it spills {} bytes", usage.spill_bytes);
  } else if (resident < variant.tiling.occupancy) {
    inspection.pruned =
        fmt::format("an SM holds only {} of its blocks", resident);
  }
}

Kernel BindMma(const attune::cuda::Problem& problem, const Settings& settings) {
  const MmaKernel kernel(problem, settings);
  const Variant& variant = kernel.variant;
  return {
      .entry_points = {{AttendSource(variant), "Attend", variant.SharedBytes()},
                       {SharedSource(variant.features), "Merge"}},
      .attend = std::bind_front(&MmaKernel::Attend, kernel),
      .workspace_bytes = WorkspaceBytes(variant, kernel.target_parallelism),
      .edges = std::bind_front(EdgesOf, kernel.CutsOf()),
      .inspect = std::bind_front(&MmaKernel::Inspect, kernel)};
}

// Leaves out what cannot fit the shared memory or, by far, the registers.
FamilySpace MmaSpace(const attune::cuda::Problem& problem,
                     const Architecture& architecture) {
  const Tiling untuned = DefaultTiling(problem);
  const int sms = architecture.multiprocessors;
  const auto signature =
      [=](const Settings& settings) -> std::optional<std::vector<int>> {
    const MmaKernel kernel(problem, settings);
    const Tiling& tiling = kernel.variant.tiling;
    if (!tiling.IsValid() || !Fits(kernel.variant, architecture) ||
        !InRange(kernel.target_parallelism, 1, kMaxParallelism)) {
      return {};
    }
    // Warps that share rows cost a merge, which only few rows make up for.
    if (tiling.KeyWarps() > 1 && tiling.block_m > 32) return {};
    return std::vector{
        tiling.block_m,
        tiling.block_n,
        tiling.block_d,
        tiling.warps,
        tiling.stages,
        tiling.occupancy,
        SplitsFor(problem, tiling.Task(), kernel.target_parallelism)};
  };
  return {.family = {},
          .about = "tensor cores through mma.sync, on sm_80 and later",
          .axes = Axes(problem, untuned, sms),
          .untuned = SettingsOf(untuned, attune::cuda::DefaultParallelism(sms)),
          .signature = signature};
}

}  // namespace

Settings SettingsOf(const Tiling& tiling, int target_parallelism) {
  return {{"block_m", tiling.block_m},
          {"block_n", tiling.block_n},
          {"block_d", tiling.block_d},
          {"warps", tiling.warps},
          {"stages", tiling.stages},
          {"occupancy", tiling.occupancy},
          {"target_parallelism", target_parallelism}};
}

Family MmaFamily() { return {"mma", MmaSpace, BindMma}; }

}  // namespace attune::tuner::cuda
