#include "tuner/choice.h"

#include <algorithm>
#include <tuple>

namespace attune::tuner {
namespace {

// At most this much is given up to make the choice repeatable.
constexpr double kLevel = 1.005;

auto Rank(const Candidate& candidate, const Candidate& untuned) {
  const auto changes =
      std::ranges::count_if(candidate.config, [&](const auto& setting) {
        const auto usual = untuned.config.find(setting.first);
        return usual == untuned.config.end() || usual->second != setting.second;
      });
  return std::tuple(candidate.family != untuned.family, changes,
                    candidate.family, candidate.config);
}

}  // namespace

Choice Choose(std::span<Entrant* const> finalists, Entrant& fastest,
              const Candidate& untuned) {
  std::vector<Entrant*> tied(finalists.begin(), finalists.end());
  std::erase_if(tied, [&](const Entrant* entrant) {
    return !entrant->ok() || IsBeaten(*entrant, fastest);
  });
  std::ranges::sort(tied, {}, [&](const Entrant* entrant) {
    return Rank(entrant->record.candidate, untuned);
  });
  Choice choice{*std::ranges::find_if(
                    tied,
                    [&](const Entrant* entrant) {
                      return entrant->record.candidate == untuned ||
                             Median(RatiosOf(*entrant, fastest)) <= kLevel;
                    }),
                {}};
  for (const Entrant* entrant : tied) {
    if (entrant != choice.winner)
      choice.ties.push_back(entrant->record.candidate);
  }
  return choice;
}

}  // namespace attune::tuner
