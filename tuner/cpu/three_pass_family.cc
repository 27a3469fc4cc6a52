#include "tuner/cpu/family.h"
#include "tuner/cpu/library_kernel.h"

namespace attune::tuner::cpu {
namespace {

std::optional<std::vector<int>> Signature(const Settings& settings) {
  if (TargetOf(settings).empty()) return {};
  return std::vector{TargetIndex(TargetOf(settings))};
}

FamilySpace ThreePassSpace(const Problem& /*problem*/, int /*workers*/) {
  return {.family = {},
          .about = "all scores, then their softmax, then the weighted sum",
          .is_baseline = true,
          .axes = {TargetAxis()},
          .untuned = {{"target", std::string(Targets().front())}},
          .signature = Signature};
}

Kernel BindThreePass(const Settings& settings) {
  return LibraryKernel(
      {.family = kThreePassFamily, .target = TargetOf(settings)});
}

}  // namespace

Family ThreePassFamily() {
  return {std::string(kThreePassFamily), ThreePassSpace, BindThreePass};
}

}  // namespace attune::tuner::cpu
