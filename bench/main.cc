#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "bench/flags.h"
#include "bench/runner.h"
#include "bench/subjects.h"
#include "benchmark/benchmark.h"
#include "tuner/build_info.h"
#include "tuner/cli/report_errors.h"
#include "tuner/dtypes.h"
#include "tuner/sweep.h"

namespace attune::bench {
namespace {

// Google Benchmark calls this for --help.
void PrintHelp() {
  CLI::App app("Times workloads with their tuned configs.", "attune_bench");
  tuner::Arguments unused;
  AddSubjectFlags(app, unused);
  std::puts(app.help().c_str());
  benchmark::PrintDefaultHelp();
}

int Main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv, PrintHelp);
  CLI::App app;
  tuner::Arguments arguments;
  AddSubjectFlags(app, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success&) {
    PrintHelp();
    return 0;
  }

  // Read before this thread is pinned, after which it would count one CPU.
  benchmark::CPUInfo::Get();
  const auto backend = OpenBackend(arguments);
  const tuner::Machine machine = backend->Describe();
  benchmark::AddCustomContext("device", machine.device);
  benchmark::AddCustomContext("workers", std::to_string(machine.threads));
  benchmark::AddCustomContext("commit", tuner::ThisBuild().commit);

  const std::vector<Subject> subjects = ChooseSubjects(arguments, *backend);
  Runner runner(*backend);
  for (const Subject& subject : subjects) {
    RequireRunnable(subject.job, *backend);
    const std::string name = fmt::format("{}/{}", subject.job.workload.name,
                                         tuner::InfoOf(subject.job.dtype).name);
    benchmark::RegisterBenchmark(
        name, [&](benchmark::State& state) { runner.Run(subject, state); })
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return runner.found_fault() ? 1 : 0;
}

}  // namespace
}  // namespace attune::bench

int main(int argc, char** argv) {
  return attune::tuner::ReportErrors(
      "attune_bench", [&] { return attune::bench::Main(argc, argv); });
}
