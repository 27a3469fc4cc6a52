#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

#include "bench/flags.h"
#include "bench/peers/comparison.h"
#include "bench/peers/report.h"
#include "tuner/cli/report_errors.h"
#include "tuner/dtypes.h"
#include "tuner/sweep.h"

namespace attune::bench::peers {
namespace {

int Main(int argc, char** argv) {
  CLI::App app("Times oneDNN and PyTorch in turn with Attune's CPU kernels.",
               "attune_peers");
  tuner::Arguments arguments;
  AddSubjectFlags(app, arguments);
  app.add_flag("--json", arguments.json, "Print one JSON object");
  app.add_option("-o,--output", arguments.output,
                 "Also add the peers' times to this file, for `report`")
      ->type_name("NAME.peers.jsonl");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  }
  if (arguments.backend != "cpu") {
    throw tuner::InputError(
        "these peers run on the CPU; for a GPU use "
        "bench/peers/torch_attention.py");
  }
  if (!arguments.output.empty()) tuner::RequirePeersFile(arguments.output);

  StartOpenMp();
  const auto backend = OpenBackend(arguments);
  const tuner::Machine machine = backend->Describe();
  std::vector<Subject> subjects = ChooseSubjects(arguments, *backend);
  const size_t others = std::erase_if(subjects, [](const Subject& subject) {
    return subject.job.workload.op != tuner::Op::kAttention;
  });
  if (others != 0 && !arguments.selection.empty()) {
    throw tuner::InputError(
        "this times attention alone; see ./run layer-peers");
  }
  for (const Subject& subject : subjects)
    RequireRunnable(subject.job, *backend);

  const std::array peers = {OneDnn(), PyTorch(machine.threads)};
  Comparer comparer(*backend, peers);
  std::vector<Comparison> comparisons;
  for (const Subject& subject : subjects) {
    fmt::println(stderr, "[{}/{}] {} {}", comparisons.size() + 1,
                 subjects.size(), subject.job.workload.name,
                 tuner::InfoOf(subject.job.dtype).name);
    comparisons.push_back(comparer.Compare(subject));
  }
  (arguments.json ? PrintJson : PrintText)(machine, peers, comparisons);
  if (!arguments.output.empty()) {
    tuner::AppendPeerTimes(arguments.output,
                           PeerTimesOf(machine, peers, comparisons));
  }
  return std::ranges::all_of(
             comparisons, [](const Comparison& c) { return c.fault.empty(); })
             ? 0
             : 1;
}

}  // namespace
}  // namespace attune::bench::peers

int main(int argc, char** argv) {
  return attune::tuner::ReportErrors(
      "attune_peers", [&] { return attune::bench::peers::Main(argc, argv); });
}
