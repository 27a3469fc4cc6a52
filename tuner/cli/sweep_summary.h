#ifndef ATTUNE_TUNER_CLI_SWEEP_SUMMARY_H_
#define ATTUNE_TUNER_CLI_SWEEP_SUMMARY_H_

#include "tuner/sweep.h"

namespace attune::tuner {

// The table or the JSON object on standard output, and the rest on stderr.
void PrintSummary(const SweepOptions& options, const SweepOutcome& outcome,
                  const Machine& machine, double seconds, bool as_json);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_CLI_SWEEP_SUMMARY_H_
