// Checks that Attend's arguments are valid and agree with each other.

#ifndef ATTUNE_KERNELS_CPU_VALIDATE_CALL_H_
#define ATTUNE_KERNELS_CPU_VALIDATE_CALL_H_

#include "attune/attention.h"

namespace attune::cpu {

// All that does not depend on what the cache holds.
Status ValidateSetup(const Problem& problem, const Config& config,
                     const KvCache& cache);

Status ValidateCall(const Problem& problem, const Config& config,
                    const Operands& operands, const KvCache& cache);
Status ValidateCall(const Problem& problem, const Config& config,
                    const Operands& operands, const PlainKv& kv);

}  // namespace attune::cpu

#endif  // ATTUNE_KERNELS_CPU_VALIDATE_CALL_H_
