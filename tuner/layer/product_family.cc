#include <algorithm>
#include <bit>
#include <ranges>

#include "kernels/cpu/target_kernels.h"
#include "tuner/cpu/library_kernel.h"
#include "tuner/layer/families.h"

namespace attune::tuner::layer {
namespace {

using attune::cpu::kPanelWidth;

constexpr int kMaxSize = 1 << 14;

bool IsValid(const Settings& settings) {
  const auto fits = [&](std::string_view axis, int step, int max) {
    const int size = SizeOf(settings, axis);
    return !settings.contains(axis) ||
           (size >= 1 && size % step == 0 && size <= max);
  };
  const std::string_view target = cpu::TargetOf(settings);
  const auto stores = settings.find("streaming_stores");
  return !target.empty() &&
         fits("vtile", 1,
              attune::cpu::KernelsFor(target).For(DType::kF32).max_vtile) &&
         fits("block_m", 1, kMaxSize) &&
         fits("block_n", kPanelWidth, kMaxSize) &&
         fits("block_d", kPanelWidth, kMaxSize) &&
         fits("prefetch_streams", 1, attune::cpu::kMaxPrefetchStreams) &&
         std::has_single_bit<unsigned>(SizeOf(settings, "prefetch_streams")) &&
         (stores == settings.end() || stores->second == Value(0) ||
          stores->second == Value(1));
}

}  // namespace

ProductConfig ToProductConfig(const Settings& settings) {
  return {.target = cpu::TargetOf(settings),
          .vtile = SizeOf(settings, "vtile"),
          .block_m = SizeOf(settings, "block_m"),
          .block_n = SizeOf(settings, "block_n"),
          .block_d = SizeOf(settings, "block_d"),
          .prefetch_streams = SizeOf(settings, "prefetch_streams"),
          .streaming_stores = SizeOf(settings, "streaming_stores") != 0};
}

FamilySpace ProductSpace(const Job& job, int workers) {
  if (job.dtype != DType::kF32 && job.dtype != DType::kBF16) {
    throw InputError("weights are f32 or bf16, not {}", InfoOf(job.dtype).name);
  }
  const ProductShape shape = job.product();
  const ProductConfig untuned = Resolve(shape, {}, workers);
  const bool is_batched = job.workload.op == Op::kMatMul;
  FamilySpace space{
      .family = std::string(NameOf(job.workload.op)),
      .about = is_batched ? "weights times many tokens"
               : shape.form == ProductForm::kSingle
                   ? "weights times one token"
                   : "two matrices times one token",
      .axes = {},
      .untuned = {{"target", std::string(untuned.target)}},
      .signature =
          [=](const Settings& settings) -> std::optional<std::vector<int>> {
        if (!IsValid(settings)) return {};
        const ProductConfig config =
            Resolve(shape, ToProductConfig(settings), workers);
        return std::vector{
            cpu::TargetIndex(config.target),
            DivCeil(config.block_m, DivCeil(config.block_m, config.vtile)),
            config.block_m,
            config.block_n,
            config.block_d,
            config.prefetch_streams,
            int{config.streaming_stores}};
      }};
  const auto add = [&](const char* axis, const char* about,
                       const std::vector<int>& sizes, int max, int usual) {
    space.axes.push_back({axis, about, SizesUpTo(sizes, max, usual)});
    space.untuned[axis] = usual;
  };
  if (is_batched) {
    const int max_vtile = attune::cpu::KernelsFor({}).For(job.dtype).max_vtile;
    add("vtile", "tokens in one register tile", {3, 4, 5, 6, 8, 12},
        std::min(shape.tokens, max_vtile), untuned.vtile);
  }
  add("block_n", "rows of the weights in one task",
      {16, 32, 64, 96, 128, 192, 256, 384},
      RoundUp(shape.weights.rows, kPanelWidth), untuned.block_n);
  add("block_d", "columns handled at a time",
      {64, 128, 256, 512, 1024, 2048, 4096},
      RoundUp(shape.weights.columns, kPanelWidth), untuned.block_d);
  if (is_batched) {
    add("block_m", "tokens in one task", {48, 96, 128, 192, 256, 512},
        shape.tokens, untuned.block_m);
  }
  add("prefetch_streams", "places in the weights fetched from at once",
      {1, 2, 4}, 4, untuned.prefetch_streams);
  // A gated output is too narrow to fill cache lines.
  if (shape.form != ProductForm::kGated) {
    add("streaming_stores", "whether outputs bypass the caches", {0, 1}, 1, 0);
  }
  space.axes.push_back(cpu::TargetAxis());
  return space;
}

}  // namespace attune::tuner::layer
