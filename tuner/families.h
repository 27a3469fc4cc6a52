// What back ends do alike with their lists of families.

#ifndef ATTUNE_TUNER_FAMILIES_H_
#define ATTUNE_TUNER_FAMILIES_H_

#include <algorithm>
#include <vector>

#include "tuner/errors.h"
#include "tuner/space.h"
#include "tuner/valid_if.h"

namespace attune::tuner {

// The spaces of the families that accept the problem. Throws if there is none.
template <class Family, class AnyProblem, class Hardware>
std::vector<FamilySpace> SpacesOf(const std::vector<Family>& families,
                                  const AnyProblem& problem,
                                  const Hardware& hardware) {
  std::vector<FamilySpace> spaces;
  for (const Family& family : families) {
    if (!family.accepts(problem)) continue;
    FamilySpace& space = spaces.emplace_back(family.space(problem, hardware));
    space.family = family.name;
    if (!space.signature)
      space.signature =
          ValidIf([](const Settings& /*settings*/) { return true; });
    // Without a default of its own, an axis has its first value.
    for (const Axis& axis : space.axes) {
      if (axis.values.empty())
        throw InputError("{}'s axis {} has no values", family.name, axis.name);
      space.untuned.emplace(axis.name, axis.values.front());
    }
  }
  if (spaces.empty()) throw InputError("no family of kernels accepts it");
  return spaces;
}

template <class Families>
const auto& Find(const Families& families, const Candidate& candidate) {
  const auto found = std::ranges::find_if(families, [&](const auto& family) {
    return family.name == candidate.family;
  });
  if (found == families.end())
    throw InputError("unknown family {:?}", candidate.family);
  return *found;
}

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_FAMILIES_H_
