// conda-forge's Highway for Arm was built on kernel headers that predate bf16,
// so it never finds that target. This has the tests cover it all the same.

#include "hwy/targets.h"

#if HWY_ARCH_ARM_A64
#include <sys/auxv.h>

namespace {

[[gnu::constructor]] void FindNeonBF16() {
  constexpr unsigned kHwcap2BF16 = 1U << 14;
  if ((getauxval(AT_HWCAP2) & kHwcap2BF16) != 0)
    hwy::SetSupportedTargetsForTest(hwy::SupportedTargets() | HWY_NEON_BF16);
}

}  // namespace
#endif
