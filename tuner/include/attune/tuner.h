// The attune program, with kernels of your own. See docs/own-kernel.md.

#ifndef ATTUNE_TUNER_H_
#define ATTUNE_TUNER_H_

#include <vector>

#include "tuner/cpu/family.h"   // IWYU pragma: export
#include "tuner/cuda/family.h"  // IWYU pragma: export
#include "tuner/valid_if.h"     // IWYU pragma: export

namespace attune::tuner {

// The first family that accepts a problem holds its untuned default.
struct Families {
  std::vector<cpu::Family> cpu = cpu::BuiltInFamilies();
  std::vector<cuda::Family> cuda = cuda::BuiltInFamilies();
};

// Runs the command line, and returns the exit status. Call it before starting
// any thread or using a GPU: a sweep forks.
int Main(int argc, char** argv, const Families& families);
// With the built-in families.
int Main(int argc, char** argv);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_H_
