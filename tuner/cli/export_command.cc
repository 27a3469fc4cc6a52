#include "tuner/cli/commands.h"
#include "tuner/cuda/backend.h"
#include "tuner/errors.h"
#include "tuner/formats.h"
#include "tuner/header.h"
#include "tuner/json.h"
#include "tuner/results_set.h"

namespace attune::tuner {
namespace {

ResultsSet ReadAll(const Arguments& arguments) {
  if (arguments.paths.empty())
    throw InputError("export needs results files, or --check HEADER");
  return ReadResultsSet(arguments.paths, FilterOf(arguments));
}

void RequireFittingFlags(const Arguments& arguments) {
  if (arguments.trials && arguments.format != "csv")
    throw InputError("--trials needs --format csv");
  if (arguments.format != "header" &&
      (arguments.max_error || !arguments.checked_header.empty())) {
    throw InputError("--max-error and --check are for headers, not for {}",
                     arguments.format);
  }
}

std::string Render(const std::vector<RunResults>& runs,
                   const Arguments& arguments) {
  if (arguments.format == "header")
    return RenderHeader(runs, MaxErrorOf(arguments));
  const std::vector<MachineFindings> machines = Gather(runs);
  if (arguments.format == "gbench") return RenderGbench(machines);
  if (arguments.format == "csv")
    return arguments.trials ? RenderTrialsCsv(machines) : RenderCsv(machines);
  std::string text = RenderT4(machines);
  if (machines.size() > 1 || machines.front().findings.size() > 1) {
    fmt::println(stderr,
                 "attune: this holds several search spaces; for `replay`, "
                 "choose one with --name, --kv-dtype and --machine");
  }
  return text;
}

int Check(const Arguments& arguments) {
  const std::string& header = arguments.checked_header;
  std::vector<std::string> reasons =
      WhyStale(header, BuildOf(arguments), cuda::CompilerVersion);
  if (!arguments.paths.empty() &&
      Split(RenderHeader(ReadAll(arguments).runs, MaxErrorOf(arguments)),
            '\n') != Split(ReadText(header), '\n')) {
    reasons.emplace_back("these results give another header");
  }
  if (arguments.json) {
    fmt::println("{}",
                 Dump({{"stale", !reasons.empty()}, {"reasons", reasons}}));
  }
  for (const std::string& reason : reasons) {
    fmt::println(stderr, "attune: {} is stale: {}", header, reason);
  }
  if (reasons.empty()) fmt::println(stderr, "{} is up to date", header);
  return reasons.empty() ? 0 : 1;
}

}  // namespace

int ExportCommand(const Arguments& arguments) {
  RequireFittingFlags(arguments);
  if (!arguments.checked_header.empty()) return Check(arguments);
  const std::string& output = arguments.output;
  if (arguments.json && output.empty())
    throw InputError("export --json needs -o FILE");
  const ResultsSet results = ReadAll(arguments);
  const std::string text = Render(results.runs, arguments);
  if (output.empty()) {
    fmt::print("{}", text);
    return 0;
  }
  if (arguments.format == "header") RequireReplaceableHeader(output);
  RequireExpendable(output, results);
  ReplaceFile(output, text);
  fmt::println(stderr, "Wrote {}", output);
  if (arguments.json) fmt::println("{}", Dump({{arguments.format, output}}));
  return 0;
}

}  // namespace attune::tuner
