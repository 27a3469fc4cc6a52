// Chooses the winner after a play-off, by rules that noise cannot sway.

#ifndef ATTUNE_TUNER_CHOICE_H_
#define ATTUNE_TUNER_CHOICE_H_

#include <span>
#include <vector>

#include "tuner/race.h"

namespace attune::tuner {

struct Choice {
  Entrant* winner;
  std::vector<Candidate> ties;
};

// The default wins unless it is beaten. Otherwise, of those level with the
// fastest, it is the one with the fewest axes off the default, and then the
// one with the lowest values.
Choice Choose(std::span<Entrant* const> finalists, Entrant& fastest,
              const Candidate& untuned);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_CHOICE_H_
