#include "tuner/cpu/library_kernel.h"

#include <algorithm>

#include "kernels/cpu/cache_layout.h"
#include "kernels/visibility.h"

namespace attune::tuner::cpu {
namespace {

using attune::cpu::kTileKeys;

Edges TileEdges(const Problem& problem, int sequence) {
  const Sequence& lengths = problem.sequences[sequence];
  const int last = lengths.q_len - 1;
  const KeyRange keys = VisibleKeys(problem, lengths, last, last);
  if (keys.empty()) return {};
  return {.rows = {},
          .keys = {RoundDown(keys.begin, kTileKeys) + kTileKeys,
                   RoundDown(keys.end - 1, kTileKeys)}};
}

}  // namespace

Axis TargetAxis() {
  Axis axis{"target", "the Highway target", {}};
  for (const std::string_view target : Targets()) {
    // These have no fused multiply-add, so they never beat one that does.
    const bool is_fallback =
        target == "SSE2" || target == "EMU128" || target == "SCALAR";
    (axis.values.empty() || !is_fallback ? axis.values : axis.never_fastest)
        .emplace_back(std::string(target));
  }
  return axis;
}

int TargetIndex(std::string_view target) {
  return std::ranges::find(Targets(), target) - Targets().begin();
}

std::string_view TargetOf(const Settings& settings) {
  const size_t index = TargetIndex(ToString(settings.at("target")));
  return index < Targets().size() ? Targets()[index] : "";
}

Kernel LibraryKernel(const Config& config) {
  const auto attend = [config](const Problem& problem, const Operands& operands,
                               const auto& kv, Executor& executor,
                               Buffer& workspace) {
    return Attend(problem, config, operands, kv, executor, workspace);
  };
  return {.target = std::string(config.target),
          .attend = attend,
          .edges = TileEdges,
          .attend_plain = attend};
}

}  // namespace attune::tuner::cpu
