#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include "kernels/cpu/plan.h"
#include "kernels/cpu/target_kernels.h"
#include "tuner/cpu/family.h"
#include "tuner/cpu/library_kernel.h"

namespace attune::tuner::cpu {
namespace {

using attune::cpu::kTileKeys;
using attune::cpu::MostRows;
using attune::cpu::Plan;
using attune::cpu::Task;

constexpr int kMaxConfigSize = 4096;
constexpr int kMaxRowsBoundByMemory = 16;

Settings ToSettings(const Config& config) {
  return {{"target", std::string(config.target)},
          {"vtile", config.vtile},
          {"target_parallelism", config.target_parallelism},
          {"block_m", config.block_m},
          {"block_n", config.block_n},
          {"block_d", config.block_d},
          {"prefetch_streams", config.prefetch_streams}};
}

int MaxVtile(std::string_view target, DType dtype) {
  return attune::cpu::KernelsFor(target).For(dtype).max_vtile;
}

// A size may exceed the problem's, and then covers all of it.
bool IsValid(const Config& config) {
  const auto fits = [](int size, int step, int max) {
    return size >= 1 && size % step == 0 && size <= max;
  };
  return !config.target.empty() &&
         fits(config.vtile, 1, MaxVtile(config.target, DType::kF32)) &&
         fits(config.target_parallelism, 1, kMaxConfigSize) &&
         fits(config.block_m, 1, kMaxConfigSize) &&
         fits(config.block_n, kTileKeys, kMaxConfigSize) &&
         fits(config.block_d, kTileKeys, kMaxConfigSize) &&
         fits(config.prefetch_streams, 1, attune::cpu::kMaxPrefetchStreams) &&
         std::has_single_bit<unsigned>(config.prefetch_streams);
}

FamilySpace FlashSpace(const Problem& problem, int workers) {
  const Config untuned = Resolve(problem, {}, workers);
  const int rows = std::max(MostRows(problem), 1);
  const int keys =
      RoundUp(std::max(Longest(problem, &Sequence::kv_len), 1), kTileKeys);
  const int dim =
      RoundUp(std::max(problem.head_dim, problem.ValueDim()), kTileKeys);
  // Planning is slow, and depends on three axes alone.
  std::map<std::array<int, 3>, int> split_tasks;
  const auto signature =
      [=](const Settings& settings) mutable -> std::optional<std::vector<int>> {
    if (!IsValid(FlashConfig(settings))) return {};
    const Config config = Resolve(problem, FlashConfig(settings), workers);
    const auto [splits, is_new] = split_tasks.try_emplace(
        {config.block_m, config.vtile, config.target_parallelism});
    if (is_new) splits->second = Plan(problem, config).slots();
    return std::vector{
        TargetIndex(config.target),
        RowsPerTile(Task{.rows = config.block_m, .keys = {}}, config),
        splits->second,
        config.block_m,
        std::min(config.block_n, keys),
        config.block_d,
        config.prefetch_streams};
  };
  FamilySpace space{
      .family = {},
      .about = "tiles with an online softmax",
      .axes = {{"block_n", "keys in one cache block",
                SizesUpTo({32, 64, 96, 128, 256, 512, 1024}, keys,
                          untuned.block_n)},
               {"vtile", "query rows in one register tile",
                SizesUpTo(
                    {2, 3, 4, 5, 6, 8, 12},
                    std::min(rows, MaxVtile(untuned.target, problem.kv_dtype)),
                    untuned.vtile)},
               {"block_m", "query rows in one task",
                SizesUpTo({24, 48, 96, 192, 384, 768}, rows, untuned.block_m)},
               {"target_parallelism", "tasks to aim for, by splitting the keys",
                SizesUpTo({workers, 2 * workers, 4 * workers, 8 * workers,
                           16 * workers},
                          kMaxConfigSize, untuned.target_parallelism)},
               {"block_d", "head-dimension columns handled at a time",
                SizesUpTo({64, 128, 256}, dim, untuned.block_d)},
               TargetAxis()},
      .untuned = ToSettings(untuned),
      .signature = signature};
  // With few rows, memory sets the pace.
  const bool matters_most = rows <= kMaxRowsBoundByMemory;
  space.axes.insert(matters_most ? space.axes.begin() : space.axes.end(),
                    {"prefetch_streams",
                     "places in the cache fetched from at once",
                     {1, 2, 4}});
  return space;
}

void AddRowEdges(const Problem& problem, const Task& task, const Config& config,
                 Edges& edges) {
  const int vtile = RowsPerTile(task, config);
  for (const int row : {-1, 0, vtile - 1, vtile, task.rows - 1}) {
    if (task.first_row + row < 0 || row >= task.rows) continue;
    const auto [head, token] = Locate(problem, task, row);
    edges.rows.push_back({task.sequence, head, token});
  }
}

// Adds the cuts of the sequence's first and last rows, as the plan makes them.
void AddPlanEdges(const Problem& problem, Config config, int sequence,
                  Edges& edges) {
  config = Resolve(problem, config, /*workers=*/1);
  const Plan plan(problem, config);
  std::vector<Task> tasks(plan.tasks());
  plan.Write(tasks.data());
  std::erase_if(tasks, [&](const Task& t) { return t.sequence != sequence; });
  AddRowEdges(problem, tasks.front(), config, edges);
  AddRowEdges(problem, tasks.back(), config, edges);

  // The plan starts with the splits of the last rows.
  const int splits = tasks.front().splits;
  for (const int split : {1, splits / 2, splits - 1}) {
    if (split > 0 && split < splits) {
      edges.keys.push_back(tasks[split].keys.begin);
    }
  }
  const KeyRange first = tasks.front().keys;
  const KeyRange last = tasks[splits - 1].keys;
  if (first.size() > config.block_n) {
    edges.keys.push_back(first.begin + config.block_n);
    edges.keys.push_back(last.begin +
                         RoundDown(last.size() - 1, config.block_n));
  }
}

Kernel BindFlash(const Settings& settings) {
  const Config config = FlashConfig(settings);
  Kernel kernel = LibraryKernel(config);
  kernel.edges = [config, tile_edges = kernel.edges](const Problem& problem,
                                                     int sequence) {
    Edges edges = tile_edges(problem, sequence);
    AddPlanEdges(problem, config, sequence, edges);
    return edges;
  };
  return kernel;
}

}  // namespace

Config FlashConfig(const Settings& settings) {
  return {.family = kFlashFamily,
          .target = TargetOf(settings),
          .vtile = SizeOf(settings, "vtile"),
          .target_parallelism = SizeOf(settings, "target_parallelism"),
          .block_m = SizeOf(settings, "block_m"),
          .block_n = SizeOf(settings, "block_n"),
          .block_d = SizeOf(settings, "block_d"),
          .prefetch_streams = SizeOf(settings, "prefetch_streams")};
}

Family FlashFamily() {
  return {std::string(kFlashFamily), FlashSpace, BindFlash,
          [](const Problem& problem) { return Validate(problem).ok(); }};
}

}  // namespace attune::tuner::cpu
