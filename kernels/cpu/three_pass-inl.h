// The classic kernel and the baseline: one task per token and head, which
// computes all scores, then their softmax, then the weighted sum.

#if defined(ATTUNE_KERNELS_CPU_THREE_PASS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ATTUNE_KERNELS_CPU_THREE_PASS_INL_H_
#undef ATTUNE_KERNELS_CPU_THREE_PASS_INL_H_
#else
#define ATTUNE_KERNELS_CPU_THREE_PASS_INL_H_
#endif

#include "hwy/highway.h"
#include "kernels/cpu/call.h"
#include "kernels/cpu/prefetcher.h"
#include "kernels/cpu/row_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace attune::cpu::HWY_NAMESPACE {

template <class Format>
void ThreePass(const Call& call, const Task& task, Lookahead /*lookahead*/,
               const Scratch& scratch) {
  const Softmax<Format::kPrecise> softmax(ScoreUnit(call));
  const RowTile<Format> row(call, task, scratch, softmax, /*first=*/0,
                            /*rows=*/1);
  row.Start();
  if (!task.keys.empty()) {
    const KeyBlock all = LookUpBlock(call, task, task.keys, scratch);
    Prefetcher none(scratch);
    row.Score(all, none);
    row.Modify(all);
    row.Mask(all);
    row.UpdateSoftmax(all, none);
    row.Accumulate(all, none);
  }
  row.Finish();
}

}  // namespace attune::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ATTUNE_KERNELS_CPU_THREE_PASS_INL_H_
