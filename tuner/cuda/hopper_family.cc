#include "tuner/cuda/hopper_family.h"

#include <algorithm>
#include <functional>

#include "fmt/format.h"
#include "kernels/cuda/hopper_plan.h"
#include "tuner/cuda/mma_family.h"
#include "tuner/cuda/sources.h"
#include "tuner/cuda/task_edges.h"
#include "tuner/errors.h"

namespace attune::tuner::cuda {
namespace {

using attune::cuda::HopperTiling;
using attune::cuda::HopperVariant;
using attune::cuda::kOverlapNames;
using attune::cuda::kQueryPlaces;

HopperVariant VariantOf(const attune::cuda::Problem& problem,
                        const Settings& settings) {
  const std::string overlap = ToString(settings.at("overlap"));
  const std::string queries = ToString(settings.at("queries"));
  // Zero would mean the default there.
  const auto size = [&](const char* axis) {
    return attune::cuda::GivenOr(SizeOf(settings, axis), -1);
  };
  return HopperVariantOf(problem, {.block_m = size("block_m"),
                                   .block_n = size("block_n"),
                                   .block_d = size("block_d"),
                                   .stages = size("stages"),
                                   .occupancy = size("occupancy"),
                                   .cluster = size("cluster"),
                                   .overlap = overlap,
                                   .queries = queries});
}

// Only the matrices are counted exactly, so the compiler has the last word.
bool Fits(const HopperVariant& variant, const Architecture& architecture) {
  constexpr int kOtherRegisters = 24;
  const HopperTiling& tiling = variant.tiling;
  return variant.MatrixRegisters() + kOtherRegisters <=
             tiling.ConsumerRegisters() &&
         variant.SharedBytes() <= architecture.shared_bytes_per_block &&
         architecture.ResidentBlocks(tiling.Threads(), tiling.LaunchRegisters(),
                                     variant.SharedBytes()) >= tiling.occupancy;
}

std::vector<Axis> Axes(const attune::cuda::Problem& problem,
                       const HopperTiling& untuned, int multiprocessors) {
  const auto axis = [](const char* name, const char* about,
                       const std::vector<int>& sizes, int usual) {
    return Axis{name, about, SizesUpTo(sizes, kMaxParallelism, usual)};
  };
  const auto named = [](const char* name, const char* about,
                        const auto& names) {
    Axis axis{name, about, {}};
    for (const std::string_view value : names)
      axis.values.emplace_back(std::string(value));
    return axis;
  };
  return {axis("block_n", "keys at a time",
               {64, 80, 96, 112, 128, 144, 160, 176, 192}, untuned.block_n),
          axis("cluster", "thread blocks that share each load of K and V",
               {1, 2}, untuned.cluster),
          axis("block_m", "query rows in a thread block, 64 for each warpgroup",
               {128, 192}, untuned.block_m),
          named("overlap", "what keeps the tensor cores busy during a softmax",
                kOverlapNames),
          named("queries", "where Q is kept", kQueryPlaces),
          axis("stages", "blocks of K or V in shared memory", {3, 4, 6},
               untuned.stages),
          axis("occupancy", "resident blocks for each SM, to compile for",
               {1, 2}, untuned.occupancy),
          axis("block_d", "columns of V in one instruction",
               {problem.ValueDim() == 256 ? 128 : 64}, untuned.block_d),
          axis("target_parallelism", "blocks to aim for, by splitting keys",
               {2 * multiprocessors}, multiprocessors)};
}

// One candidate.
struct HopperKernel {
  int Splits() const {
    return SplitsFor(problem, variant.tiling, target_parallelism);
  }

  Status Attend(const DeviceCall& call) const {
    if (call.operands.bias.data) throw Pruned("it takes no bias");
    attune::cuda::HopperPlan plan;
    const Status status = PlanHopper(
        call.problem, variant.tiling, target_parallelism, call.multiprocessors,
        call.lengths, call.cache, call.operands, call.workspace, plan);
    if (!status.ok() || plan.attend.blocks == 0) return status;
    plan.params.k = call.map_of(plan.k);
    plan.params.v = call.map_of(plan.v);
    call.launch(1, plan.reset, &plan.params.schedule);
    call.launch(0, plan.attend, &plan.params);
    call.launch(2, plan.merge, &plan.params.attend);
    return {};
  }

  attune::cuda::Problem problem;
  HopperVariant variant;
  int target_parallelism;
};

HopperKernel KernelOf(const attune::cuda::Problem& problem,
                      const Settings& settings) {
  return {problem, VariantOf(problem, settings),
          SizeOf(settings, "target_parallelism")};
}

void Inspect(const HopperTiling& tiling, const Usage& usage,
             const Architecture& /*architecture*/, Inspection& inspection) {
  inspection.resources["consumer_registers"] = tiling.ConsumerRegisters();
  if (!usage.warning.empty()) {
    inspection.pruned = "ptxas says: " + usage.warning;
  } else if (usage.registers != tiling.LaunchRegisters()) {
    // The consumers would wait for ever for theirs.
    inspection.pruned = fmt::format("it starts with {} registers, not {}",
                                    usage.registers, tiling.LaunchRegisters());
  } else if (usage.spill_bytes > kHarmlessSpillBytes) {
    inspection.pruned = fmt::format("it spills {} bytes", usage.spill_bytes);
  }
}

Kernel BindHopper(const attune::cuda::Problem& problem,
                  const Settings& settings) {
  const HopperKernel kernel = KernelOf(problem, settings);
  const HopperVariant& variant = kernel.variant;
  const Cuts cuts{
      .task = variant.tiling.Task(),
      .splits = kernel.Splits(),
      .rows = {attune::cuda::kWarpgroupRows, variant.tiling.block_m},
      .keys = variant.tiling.block_n / 2,
      .blocks_end_with_keys = true};
  return {
      .entry_points = {{AttendSource(variant), "Attend", variant.SharedBytes()},
                       {ResetSource(), "Reset"},
                       {SharedSource(variant.features), "Merge"}},
      .attend = std::bind_front(&HopperKernel::Attend, kernel),
      .workspace_bytes = WorkspaceBytes(variant, kernel.target_parallelism),
      .edges = std::bind_front(EdgesOf, cuts),
      .inspect = std::bind_front(Inspect, variant.tiling)};
}

FamilySpace HopperSpace(const attune::cuda::Problem& problem,
                        const Architecture& architecture) {
  const HopperTiling untuned = DefaultHopperTiling(problem);
  const int sms = architecture.multiprocessors;
  const auto signature =
      [=](const Settings& settings) -> std::optional<std::vector<int>> {
    if (architecture.name != "sm_90a") return {};
    const HopperKernel kernel = KernelOf(problem, settings);
    if (!kernel.variant.IsValid() || !Fits(kernel.variant, architecture) ||
        !InRange(kernel.target_parallelism, 1, kMaxParallelism)) {
      return {};
    }
    const auto [block_m, block_n, block_d, stages, occupancy, cluster, overlap,
                holds_queries] = kernel.variant.tiling;
    return std::vector<int>{block_m,
                            block_n,
                            block_d,
                            stages,
                            occupancy,
                            cluster,
                            static_cast<int>(overlap),
                            holds_queries,
                            kernel.Splits()};
  };
  return {.family = {},
          .about = "wgmma and TMA, on sm_90a",
          .axes = Axes(problem, untuned, sms),
          .untuned = SettingsOf(untuned, sms),
          .signature = signature};
}

// With fewer rows, most of every product would be padding.
bool Accepts(const attune::cuda::Problem& problem) {
  return HopperVariant::Accepts(FeaturesOf(problem)) && MostRows(problem) > 32;
}

}  // namespace

Settings SettingsOf(const HopperTiling& tiling, int target_parallelism) {
  return {{"block_m", tiling.block_m},
          {"block_n", tiling.block_n},
          {"block_d", tiling.block_d},
          {"stages", tiling.stages},
          {"occupancy", tiling.occupancy},
          {"cluster", tiling.cluster},
          {"overlap",
           std::string(kOverlapNames.at(static_cast<size_t>(tiling.overlap)))},
          {"queries", std::string(kQueryPlaces.at(tiling.holds_queries))},
          {"target_parallelism", target_parallelism}};
}

Family HopperFamily() {
  return {std::string(attune::cuda::kHopperFamily), HopperSpace, BindHopper,
          Accepts};
}

}  // namespace attune::tuner::cuda
