// Times rivals in turn, so that a drifting machine favours none.

#ifndef ATTUNE_TUNER_RACE_H_
#define ATTUNE_TUNER_RACE_H_

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "tuner/records.h"

namespace attune::tuner {

// A smaller gain is more likely noise than not.
inline constexpr double kMinGain = 1.01;

struct Entrant {
  bool ok() const { return record.verdict.ok(); }

  TrialRecord record;            // Of its latest heat.
  std::unique_ptr<Trial> trial;  // Null until this process has checked it.
};

// Adds a sample to the entrant's record, or a fault if the call fails.
using TakeSample = std::function<void(Entrant&)>;

// Each round's time of `entrant` over that of `rival`.
std::vector<double> RatiosOf(const Entrant& entrant, const Entrant& rival);

// Samples until the times stop falling, while more() holds.
void WarmUp(Entrant& entrant, const TakeSample& sample,
            const std::function<bool()>& more);

// Ends as soon as the challenger is behind by more than luck explains. To take
// the lead, it must hold it for some rounds, or while more() holds.
void Duel(Entrant& leader, Entrant& challenger, const TakeSample& sample,
          const std::function<bool()>& more);

// Drops those that fall behind, and goes on with the close ones while
// more(how many run) holds. Returns the fastest, or null if all failed.
Entrant* PlayOff(std::span<Entrant* const> entrants, const TakeSample& sample,
                 const std::function<bool(size_t)>& more);

// Whether a play-off has shown that `entrant` is slower than `fastest`.
bool IsBeaten(const Entrant& entrant, const Entrant& fastest);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_RACE_H_
