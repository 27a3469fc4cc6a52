// Looks the workloads of a file up in a header, in bf16. Prints as JSON what
// each would run, and the time that the look-up takes.

#include <vector>

#include "attune/config.h"
#include "benchmark/benchmark.h"
#include "tuner/cli/report_errors.h"
#include "tuner/json.h"
#include "tuner/statistics.h"
#include "tuner/stopwatch.h"
#include "tuner/workload_spec.h"
#include "tuner/workloads_file.h"

#include TUNED_HEADER

namespace attune::tuner {
namespace {

double Nanoseconds(Problem problem, int threads, std::string_view device) {
  constexpr int kCalls = 20'000;
  std::vector<double> samples(15);
  for (double& sample : samples) {
    const Stopwatch clock;
    for (int i = 0; i < kCalls; ++i) {
      benchmark::DoNotOptimize(problem);
      benchmark::DoNotOptimize(device);
      tuned::Choice choice = tuned::Lookup(problem, threads, device);
      benchmark::DoNotOptimize(choice);
    }
    sample = clock.Seconds() * 1e9 / kCalls;
  }
  return Median(samples);
}

Json Describe(const Workload& workload, int threads) {
  const Problem problem = workload.ToProblem(DType::kBF16);
  const tuned::Choice choice = tuned::Lookup(problem, threads, DeviceName());
  const Config config = Resolve(problem, choice.config, threads);
  return {{"family", config.family},
          {"config",
           {{"target", config.target},
            {"vtile", config.vtile},
            {"target_parallelism", config.target_parallelism},
            {"block_m", config.block_m},
            {"block_n", config.block_n},
            {"block_d", config.block_d},
            {"prefetch_streams", config.prefetch_streams}}},
          {"is_default", choice.match == tuned::Match::kDefault},
          {"nanoseconds", Nanoseconds(problem, threads, DeviceName())}};
}

}  // namespace
}  // namespace attune::tuner

int main(int argc, char** argv) {
  namespace tuner = attune::tuner;
  return tuner::ReportErrors("attune_lookup", [&] {
    if (argc != 2) throw tuner::InputError("give a workloads file");
    tuner::Json all;
    for (const tuner::Workload& workload : tuner::ReadWorkloads(argv[1])) {
      all.push_back(
          tuner::Describe(workload, attune::tuned::kEntries[0].threads));
    }
    fmt::println("{}", tuner::Dump(all));
    return 0;
  });
}
