// Tables with an entry for each Highway target that this CPU runs. Include this
// after highway.h.

#ifndef ATTUNE_KERNELS_CPU_PER_TARGET_H_
#define ATTUNE_KERNELS_CPU_PER_TARGET_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "hwy/targets.h"

// Calls an exported function of the chosen target.
#if (HWY_TARGETS & (HWY_TARGETS - 1)) == 0
#define ATTUNE_CALL_FOR_TARGET(function) \
  [](const hwy::ChosenTarget&) { return HWY_STATIC_DISPATCH(function)(); }
#else
#define ATTUNE_CALL_FOR_TARGET(function)                      \
  [](const hwy::ChosenTarget& chosen) {                       \
    return HWY_DISPATCH_TABLE(function)[chosen.GetIndex()](); \
  }
#endif

namespace attune::cpu {

// Read once, so that all tables agree even if the engine disables targets
// later.
inline int64_t SupportedAtFirstUse() {
  static const int64_t kTargets = hwy::SupportedTargets();
  return kTargets;
}

// Highway's own choice is global, so it is left to the engine, and calls may
// differ in their target.
template <class Entry>
class PerTarget {
 public:
  template <class MakeEntry>
  explicit PerTarget(const MakeEntry& make_entry) {
    int64_t targets = (SupportedAtFirstUse() & HWY_TARGETS) | HWY_STATIC_TARGET;
    for (; targets != 0; targets &= targets - 1, ++count_) {
      hwy::ChosenTarget chosen;
      chosen.Update(targets);
      entries_[count_] = make_entry(chosen);
      names_[count_] = hwy::TargetName(targets & -targets);
    }
  }

  // Best first.
  std::span<const std::string_view> names() const {
    return {names_.data(), count_};
  }

  // The best target's if this CPU runs none of that name.
  const Entry& For(std::string_view target) const {
    for (size_t i = 0; i < count_ && !target.empty(); ++i) {
      if (names_[i] == target) return entries_[i];
    }
    return entries_[0];
  }

 private:
  std::array<Entry, HWY_MAX_DYNAMIC_TARGETS + 1> entries_{};
  std::array<std::string_view, HWY_MAX_DYNAMIC_TARGETS + 1> names_;
  size_t count_ = 0;
};

}  // namespace attune::cpu

#endif  // ATTUNE_KERNELS_CPU_PER_TARGET_H_
