#ifndef ATTUNE_KERNELS_CPU_MERGE_SPLITS_H_
#define ATTUNE_KERNELS_CPU_MERGE_SPLITS_H_

#include "kernels/cpu/call.h"

namespace attune::cpu {

// Call this when a split task has filled its slot. Splits merge in a fixed tree
// of pairs, which gives the same bits in any order of finishing and keeps
// rounding errors from piling up. The later of each pair does the work, which
// saves a second fork. `finished` has a counter for each slot, zero at first.
void MergeSplits(const Call& call, const Task& task, int* finished);

}  // namespace attune::cpu

#endif  // ATTUNE_KERNELS_CPU_MERGE_SPLITS_H_
