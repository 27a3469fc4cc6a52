#ifndef ATTUNE_TUNER_VALID_IF_H_
#define ATTUNE_TUNER_VALID_IF_H_

#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "tuner/space.h"

namespace attune::tuner {

// A FamilySpace::signature for a family whose valid settings all differ.
inline decltype(FamilySpace::signature) ValidIf(
    std::function<bool(const Settings&)> is_valid) {
  return [is_valid = std::move(is_valid),
          numbers = std::make_shared<std::map<Settings, int>>()](
             const Settings& settings) -> std::optional<std::vector<int>> {
    if (!is_valid(settings)) return {};
    return std::vector{
        numbers->emplace(settings, numbers->size()).first->second};
  };
}

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_VALID_IF_H_
