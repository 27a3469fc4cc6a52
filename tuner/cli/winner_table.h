#ifndef ATTUNE_TUNER_CLI_WINNER_TABLE_H_
#define ATTUNE_TUNER_CLI_WINNER_TABLE_H_

#include <span>

#include "tuner/records.h"

namespace attune::tuner {

// A row for each winner, and each dtype's geometric mean of the limit.
void PrintWinners(std::span<const Winner> asked, std::span<const Winner> parts);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_CLI_WINNER_TABLE_H_
