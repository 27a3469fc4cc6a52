// Reads a search space that was recorded in the T4 results format.

#ifndef ATTUNE_TUNER_REPLAY_T4_H_
#define ATTUNE_TUNER_REPLAY_T4_H_

#include <vector>

#include "tuner/files.h"
#include "tuner/replay/replay.h"

namespace attune::tuner {

// At least one of the results has worked. Throws an InputError otherwise.
std::vector<Recorded> ReadT4(const Path& path);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_REPLAY_T4_H_
