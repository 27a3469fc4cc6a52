#include <algorithm>
#include <array>

#include "tuner/cpu/library_kernel.h"
#include "tuner/fixture.h"
#include "tuner/layer/families.h"

namespace attune::tuner::layer {
namespace {

std::string Qualified(size_t part, std::string_view axis) {
  return fmt::format("{}.{}", kLayerParts.at(part), axis);
}

Settings SettingsOfPart(size_t part, const Settings& all) {
  const std::string prefix = Qualified(part, "");
  Settings own;
  for (const auto& [axis, value] : all) {
    if (axis.starts_with(prefix)) own[axis.substr(prefix.size())] = value;
  }
  return own;
}

}  // namespace

FamilySpace LayerSpace(const Job& job, int workers) {
  const auto [qkv, attention, out] = PartsOf(job);
  // The attention's space refers to the sequences, which `job` keeps.
  const std::array parts = {ProductSpace(qkv, workers),
                            cpu::FlashFamily().space(job.problem(), workers),
                            ProductSpace(out, workers)};
  FamilySpace space{
      .family = std::string(NameOf(Op::kLayer)),
      .about = "the winners of its parts",
      .axes = {},
      .signature =
          [parts](const Settings& settings) -> std::optional<std::vector<int>> {
        std::vector<int> joined;
        for (size_t i = 0; i < parts.size(); ++i) {
          const auto own = parts[i].signature(SettingsOfPart(i, settings));
          if (!own) return {};
          joined.append_range(*own);
        }
        return joined;
      }};
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const Axis& axis : parts[i].axes) {
      const Value& usual = parts[i].untuned.at(axis.name);
      space.axes.push_back({Qualified(i, axis.name), axis.about, {usual}});
      space.untuned[Qualified(i, axis.name)] = usual;
    }
  }
  return space;
}

LayerConfig ToLayerConfig(const Settings& settings) {
  return {ToProductConfig(SettingsOfPart(0, settings)),
          cpu::FlashConfig(SettingsOfPart(1, settings)),
          ToProductConfig(SettingsOfPart(2, settings))};
}

Overrides OverridesForPart(const Job& part, Overrides overrides,
                           const Backend& backend) {
  overrides.erase("family");
  if (!part.workload.IsProduct()) {
    overrides.erase("streaming_stores");
    overrides["family"] = {std::string(kFlashFamily)};
    return overrides;
  }
  const std::vector<Axis> own = FamiliesOf(part, backend).front().axes;
  std::erase_if(overrides, [&](const auto& entry) {
    return !std::ranges::contains(own, entry.first, &Axis::name);
  });
  return overrides;
}

Overrides WinnersOfParts(const Job& layer, std::span<const Winner> winners) {
  Overrides overrides;
  for (size_t i = 0; const Job& part : PartsOf(layer)) {
    for (const Winner& winner : winners) {
      if (!IsSame(winner.job, part)) continue;
      for (const auto& [axis, value] : winner.candidate.config) {
        overrides[Qualified(i, axis)] = {value};
      }
    }
    ++i;
  }
  return overrides;
}

}  // namespace attune::tuner::layer
