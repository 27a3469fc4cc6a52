#ifndef ATTUNE_TUNER_CPU_REFERENCE_LOOP_H_
#define ATTUNE_TUNER_CPU_REFERENCE_LOOP_H_

#include <functional>

#include "attune/executor.h"
#include "tuner/backend.h"

namespace attune::tuner::cpu {

// A worker that spins never sleeps, so any time that it was not on its CPU went
// to another program. The loop shows what slows it without taking turns, such
// as a busy sibling thread or a lower clock.
Disturbance Observe(const std::function<void()>& work, Executor& threads,
                    bool spinning);

}  // namespace attune::tuner::cpu

#endif  // ATTUNE_TUNER_CPU_REFERENCE_LOOP_H_
