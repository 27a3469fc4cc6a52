#ifndef ATTUNE_TUNER_WATCHED_STAGE_H_
#define ATTUNE_TUNER_WATCHED_STAGE_H_

#include <memory>

#include "tuner/backend.h"
#include "tuner/supervisor.h"

namespace attune::tuner {

// Tells the watchdog of every call into a candidate. A call of a kernel is hung
// after `seconds`. Any other exception from it becomes that kernel's fault.
std::unique_ptr<Stage> Watched(std::unique_ptr<Stage> stage,
                               const Watchdog& watchdog, double seconds);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_WATCHED_STAGE_H_
