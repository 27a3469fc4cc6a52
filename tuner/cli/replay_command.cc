#include <algorithm>
#include <random>

#include "tuner/cli/commands.h"
#include "tuner/errors.h"
#include "tuner/json.h"
#include "tuner/replay/replay.h"
#include "tuner/replay/t4.h"

namespace attune::tuner {

int ReplayCommand(const Arguments& arguments) {
  if (arguments.paths.size() > 1) throw InputError("replay takes one file");
  if (arguments.evaluations < 1)
    throw InputError("--evaluations must be at least 1");
  if (arguments.runs < 1) throw InputError("--runs must be at least 1");
  const Replay replay(ReadT4(arguments.paths.front()));
  std::mt19937_64 seeds(arguments.seed);
  double sum = 0;
  double worst = 1;
  for (int run = 0; run < arguments.runs; ++run) {
    const double fraction =
        replay.Run(arguments.strategy, arguments.evaluations, seeds());
    sum += fraction;
    worst = std::min(worst, fraction);
  }
  const double mean = sum / arguments.runs;
  const size_t evaluations =
      std::min<size_t>(arguments.evaluations, replay.size());
  if (arguments.json) {
    fmt::println("{}", Dump({{"mean_fraction_of_optimum", mean},
                             {"worst_fraction_of_optimum", worst},
                             {"optimum", replay.optimum()},
                             {"configs", replay.size()},
                             {"strategy", arguments.strategy},
                             {"evaluations", evaluations},
                             {"runs", arguments.runs}}));
    return 0;
  }
  fmt::println("strategy: {}, configs: {}, evaluations: {}, runs: {}",
               arguments.strategy, replay.size(), evaluations, arguments.runs);
  fmt::println("Fraction of the optimum: {:.3f} on average, {:.3f} at worst",
               mean, worst);
  return 0;
}

}  // namespace attune::tuner
