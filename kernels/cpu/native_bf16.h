#ifndef ATTUNE_KERNELS_CPU_NATIVE_BF16_H_
#define ATTUNE_KERNELS_CPU_NATIVE_BF16_H_

// Whether the Highway target being compiled has a bf16 dot product. SVE2_128
// always claims one, but emulates it unless the whole build enables SVE's bf16.
#define ATTUNE_NATIVE_DOT_BF16 \
  (HWY_NATIVE_DOT_BF16 && (!HWY_TARGET_IS_SVE || HWY_SVE_HAVE_BF16_FEATURE))

#endif  // ATTUNE_KERNELS_CPU_NATIVE_BF16_H_
