#ifndef ATTUNE_BENCH_FLAGS_H_
#define ATTUNE_BENCH_FLAGS_H_

#include "tuner/cli/shared_flags.h"

namespace attune::bench {

// The flags that ChooseSubjects and OpenBackend read.
inline void AddSubjectFlags(CLI::App& app, tuner::Arguments& arguments) {
  app.add_option("RESULTS", arguments.paths,
                 "Results files. Default: this machine's, under results/");
  AddWorkloadFlags(app, arguments);
  AddBackendFlags(app, arguments);
  AddDTypeFlag(app, arguments, "Default: as swept");
}

}  // namespace attune::bench

#endif  // ATTUNE_BENCH_FLAGS_H_
