#ifndef ATTUNE_TUNER_ROSTER_H_
#define ATTUNE_TUNER_ROSTER_H_

#include <map>
#include <optional>
#include <span>

#include "tuner/race.h"
#include "tuner/search.h"
#include "tuner/tune.h"

namespace attune::tuner {

// What is known of a job's candidates, from this sweep and from earlier ones.
class Roster {
 public:
  // Stands for the untuned default, if overrides leave it out of the space.
  static constexpr size_t kOutsider = SIZE_MAX;

  explicit Roster(const TuneRequest& request);

  // Of the space's members that have been timed, or have failed.
  const Costs& costs() const { return costs_; }
  std::optional<size_t> Leader() const;
  size_t untuned() const { return untuned_; }

  // Checks the candidate unless this process has. Null if it has ever failed.
  Entrant* Ready(size_t id);
  // Writes the samples of a heat down. If `reference` has a cost, the others'
  // follow from their ratios to it.
  void RecordHeat(std::span<Entrant* const> heat, Entrant& reference);
  void RecordFault(Entrant& entrant);

  // Fills in the counts of candidates, and the gain over the baseline.
  void Summarise(Winner& winner) const;
  int fatalities() const;

 private:
  std::optional<size_t> IdOf(const Candidate& candidate) const;
  void UpdateCost(size_t id);

  const TuneRequest& request_;
  const Space& space_;
  std::map<size_t, Entrant> entrants_;
  Costs costs_;
  size_t untuned_;
  int heats_;
};

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_ROSTER_H_
