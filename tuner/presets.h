// The built-in models and suites.

#ifndef ATTUNE_TUNER_PRESETS_H_
#define ATTUNE_TUNER_PRESETS_H_

#include <string_view>
#include <vector>

#include "tuner/models/model.h"

namespace attune::tuner {

inline constexpr std::string_view kQuickSuite = "quick";

std::vector<std::string_view> ModelNames();
std::vector<std::string_view> SuiteNames();

const Model& FindModel(std::string_view name);
// A GPU has larger workloads under the same names.
std::vector<Workload> SuiteWorkloads(std::string_view name,
                                     std::string_view backend = "cpu");

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_PRESETS_H_
