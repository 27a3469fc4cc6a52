// What the families that attune::Attend runs have in common.

#ifndef ATTUNE_TUNER_CPU_LIBRARY_KERNEL_H_
#define ATTUNE_TUNER_CPU_LIBRARY_KERNEL_H_

#include <string_view>

#include "tuner/cpu/family.h"

namespace attune::tuner::cpu {

Axis TargetAxis();

// The entry of Targets() that the settings name, or an empty view.
std::string_view TargetOf(const Settings& settings);
int TargetIndex(std::string_view target);

Config FlashConfig(const Settings& settings);

// Its edges are those of the cache's tiles.
Kernel LibraryKernel(const Config& config);

}  // namespace attune::tuner::cpu

#endif  // ATTUNE_TUNER_CPU_LIBRARY_KERNEL_H_
