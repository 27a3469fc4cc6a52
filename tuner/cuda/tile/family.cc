#include "tuner/cuda/tile/family.h"

#include <algorithm>
#include <array>
#include <bit>
#include <set>

#include "fmt/ranges.h"
#include "kernels/cuda/tile/plan.h"
#include "kernels/cuda/tile/task.h"
#include "kernels/visibility.h"
#include "tuner/cuda/tile/compiler.h"
#include "tuner/errors.h"

namespace attune::tuner::cuda {
namespace {

namespace tile = attune::cuda::tile;

struct AxisInfo {
  const char* name;
  const char* about;
  int tile::Tiling::* field;
};

constexpr std::array kAxes = {
    AxisInfo{"block_m", "query rows in a tile", &tile::Tiling::block_m},
    AxisInfo{"block_n", "keys at a time", &tile::Tiling::block_n},
    AxisInfo{"warps", "warps that compute, a hint; 0 gives none",
             &tile::Tiling::warps},
    AxisInfo{"occupancy", "resident blocks for each SM, a hint",
             &tile::Tiling::occupancy},
    AxisInfo{"block_d", "head-dimension columns at a time",
             &tile::Tiling::block_d},
    AxisInfo{"latency", "how slow loads of K and V are, a hint; 0 gives none",
             &tile::Tiling::latency}};

tile::Tiling TileTilingOf(const Settings& settings) {
  tile::Tiling tiling{};
  for (const AxisInfo& axis : kAxes) {
    // Zero is a value here, so a word must not pass for it.
    const auto found = settings.find(axis.name);
    const bool is_word = found != settings.end() && found->second.index() != 0;
    tiling.*axis.field = is_word ? -1 : SizeOf(settings, axis.name);
  }
  return tiling;
}

std::vector<int> NumbersOf(const tile::Tiling& tiling) {
  std::vector<int> numbers(kAxes.size());
  std::ranges::transform(kAxes, numbers.begin(), [&](const AxisInfo& axis) {
    return tiling.*axis.field;
  });
  return numbers;
}

std::string SourceOf(const tile::Variant& variant) {
  const attune::cuda::Features& f = variant.features;
  const auto [block_m, block_n, block_d, occupancy, warps, latency] =
      variant.tiling;
  return fmt::format(R"(
#include "tile/kernel.h"
using namespace attune::cuda;
constexpr attune::DType kDType{{{}}};
using T = tile::Traits<tile::Variant{{
    {{kDType, kDType, {}, {}, {}, {}, {}, false}}, {{{}, {}, {}, {}, {}, {}}}, {}}}>;
extern "C" ATTUNE_TILE_KERNEL(AttendTiles, T)
)",
                     static_cast<int>(f.q_dtype), f.head_dim, f.v_dim, f.causal,
                     f.windowed, f.capped, block_m, block_n, block_d, occupancy,
                     warps, latency, variant.biased);
}

// The first and last cuts of the rows, and for the last rows, of the keys.
Edges EdgesOf(const tile::Tiling& tiling, const Problem& problem,
              int sequence) {
  const Sequence& own = problem.sequences[sequence];
  if (own.q_len == 0) return {};
  const int last_task = RoundDown(own.q_len - 1, tiling.block_m);
  Edges edges;
  for (const int cut :
       std::set{tiling.block_m / 2, tiling.block_m, last_task}) {
    if (cut == 0 || cut >= own.q_len) continue;
    edges.rows.push_back({sequence, 0, cut - 1});
    edges.rows.push_back({sequence, problem.heads - 1, cut});
  }
  const tile::KeyBlocks blocks(MaskRuleOf(problem, own),
                               QueryPosition(own, last_task),
                               own.q_len - last_task, tiling.block_n);
  for (const int block :
       std::set{1, blocks.plain_begin, blocks.plain_end, blocks.count - 1}) {
    if (block <= 0 || block >= blocks.count) continue;
    edges.keys.push_back(blocks.keys.begin + block * tiling.block_n);
  }
  return edges;
}

Kernel BindTile(const attune::cuda::Problem& problem,
                const Settings& settings) {
  const tile::Variant plain{FeaturesOf(problem), TileTilingOf(settings), false};
  const tile::Variant biased{plain.features, plain.tiling, true};
  const auto attend = [=](const DeviceCall& call) {
    tile::Plan plan;
    const Status status = tile::PlanAttend(
        call.problem, tile::IsBiased(call.operands) ? biased : plain,
        call.lengths, call.cache, call.operands, plan);
    if (status.ok()) call.launch(0, plan.grid, &plan.params);
    return status;
  };
  return {
      .entry_points = {{.source = SourceOf(plain),
                        .name = "AttendTiles",
                        .argument_offsets = {tile::kArgumentOffsets.begin(),
                                             tile::kArgumentOffsets.end()}}},
      .attend = attend,
      .edges = std::bind_front(EdgesOf, plain.tiling),
      .biased_source = SourceOf(biased)};
}

bool Suits(const tile::Tiling& tiling, const attune::cuda::Problem& problem) {
  const int dim = std::max(problem.head_dim, problem.ValueDim());
  // Sums that fill all the registers take minutes to compile, and spill.
  return tiling.IsValid() && tiling.block_d < std::max(2 * dim, 32) &&
         tiling.block_m * RoundUp(problem.ValueDim(), tiling.block_d) <=
             kRegistersPerSm / 2;
}

// Each takes seconds to compile, so this is a list and not a grid. The first
// is the default.
std::vector<tile::Tiling> Shortlist(const attune::cuda::Problem& problem) {
  const int dim = std::max(problem.head_dim, problem.ValueDim());
  const int whole = std::max<int>(std::bit_ceil<unsigned>(dim), 16);
  const int half = std::max(whole / 2, 16);
  if (problem.max_q_len <= 64) return {{64, 64, whole, 1, 0, 0}};
  const int keys = dim > 128 ? 64 : 128;
  return {{128, keys, whole, 1, 8, 0},
          {128, keys, half, 1, 8, 0},
          {128, keys, whole, 1, 8, 1},
          {128, keys / 2, whole, 1, 8, 0},
          {256, 64, whole, 1, 8, 0},
          {64, 64, whole, 2, 0, 0},
          // The two settings of NVIDIA TileGym's Gemma kernel.
          {256, 128, whole, 1, 0, 3},
          {128, 128, whole, 2, 0, 3}};
}

FamilySpace SpaceOf(const std::vector<tile::Tiling>& tilings) {
  FamilySpace space{
      .about =
          "prefill in CUDA Tile C++, whose compiler chooses the instructions",
      .axes = {},
      .points = std::vector<Point>(tilings.size())};
  for (const auto& [name, about, field] : kAxes) {
    std::set<int> values;
    for (const tile::Tiling& tiling : tilings) values.insert(tiling.*field);
    space.axes.push_back({name, about, {values.begin(), values.end()}});
    space.untuned[name] = tilings.front().*field;
    for (size_t i = 0; i < tilings.size(); ++i) {
      space.points[i].push_back(static_cast<int>(
          std::distance(values.begin(), values.find(tilings[i].*field))));
    }
  }
  return space;
}

FamilySpace TileSpace(const std::function<TileToolkit()>& find,
                      const attune::cuda::Problem& problem,
                      const Architecture& architecture) {
  std::vector<tile::Tiling> tilings = Shortlist(problem);
  TileToolkit toolkit;
  try {
    toolkit = find();
  } catch (const InputError& error) {
    FamilySpace space = SpaceOf(tilings);
    space.unavailable = error.what();
    return space;
  }
  const bool hints_warps = toolkit.IsAtLeast(13, 4);
  if (!hints_warps) {
    for (tile::Tiling& tiling : tilings) tiling.warps = 0;
  }
  FamilySpace space = SpaceOf(tilings);
  space.signature =
      [=, compiler = TileCompiler(toolkit, architecture)](
          const Settings& settings) -> std::optional<std::vector<int>> {
    const tile::Tiling tiling = TileTilingOf(settings);
    const bool is_valid =
        Suits(tiling, problem) && (hints_warps || tiling.warps == 0) &&
        compiler.Offers(SourceOf({FeaturesOf(problem), tiling}));
    return is_valid ? std::optional(NumbersOf(tiling)) : std::nullopt;
  };
  return space;
}

}  // namespace

Family TileFamily(const std::function<TileToolkit()>& find) {
  return {.name = "tile",
          .space = std::bind_front(TileSpace, find),
          .bind = BindTile,
          .accepts =
              [](const attune::cuda::Problem& problem) {
                return tile::Supports(FeaturesOf(problem));
              },
          .make_compiler = [find](const Architecture& architecture)
              -> std::unique_ptr<Compiler> {
            try {
              return std::make_unique<TileCompiler>(find(), architecture);
            } catch (const InputError&) {
              return nullptr;  // Its space gives the reason.
            }
          }};
}

}  // namespace attune::tuner::cuda
