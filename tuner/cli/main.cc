#include <functional>
#include <map>

#include "CLI/CLI.hpp"
#include "attune/tuner.h"
#include "tuner/build_info.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/compare_flags.h"
#include "tuner/cli/report_errors.h"
#include "tuner/cli/shared_flags.h"
#include "tuner/compare/protocol.h"
#include "tuner/errors.h"

namespace attune::tuner {
namespace {

void AddCacheFlag(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--cache", arguments.cache, "How case folders' keys are held")
      ->check(CLI::IsMember({"contiguous", "paged", "plain"}));
}

CLI::Option* AddMaxErrorFlag(CLI::App& command, Arguments& arguments) {
  return command
      .add_option("--max-error", arguments.max_error,
                  "Also name the fastest KV dtype that stays within this")
      ->type_name("E");
}

void AddSetFlag(CLI::App& command, Arguments& arguments) {
  command.add_option("--set", arguments.sets, "An axis's values; repeatable")
      ->type_name("AXIS=V1,V2")
      ->allow_extra_args(false);
}

void AddStrategyFlag(CLI::App& command, Arguments& arguments) {
  command.add_option("--strategy", arguments.strategy, "Default: the first")
      ->check(CLI::IsMember(
          std::vector<std::string>(kStrategies.begin(), kStrategies.end())));
}

void AddReplayFlags(CLI::App& replay, Arguments& arguments) {
  replay.add_option("SPACE", arguments.paths, "A T4 results file")->required();
  replay.add_option("--evaluations", arguments.evaluations, "In each run")
      ->capture_default_str();
  replay.add_option("--runs", arguments.runs, "Searches to average over")
      ->capture_default_str();
  AddStrategyFlag(replay, arguments);
  replay.add_option("--seed", arguments.seed, "For the search");
}

void AddSweepFlags(CLI::App& sweep, Arguments& arguments) {
  AddWorkloadFlags(sweep, arguments, /*with_cases=*/true);
  AddCacheFlag(sweep, arguments);
  AddBackendFlags(sweep, arguments);
  AddDTypeFlag(sweep, arguments, "Default: f32,bf16, or on a GPU bf16");
  sweep
      .add_option("--budget", arguments.budget, "The whole command's wall time")
      ->type_name("SECONDS");
  AddSetFlag(sweep, arguments);
  AddStrategyFlag(sweep, arguments);
  sweep.add_option("--seed", arguments.seed, "For the inputs and the search");
  sweep.add_flag("--fresh", arguments.fresh, "Reuse no earlier trial");
  AddMaxErrorFlag(sweep, arguments);
  sweep
      .add_option("--shard", arguments.shard,
                  "Only this share of the workloads")
      ->type_name("I/N");
  sweep
      .add_option(
          "--trial-timeout", arguments.trial_timeout,
          "When a kernel's call counts as hung. Default: from 10, by its size")
      ->type_name("SECONDS");
  CLI::Option* dry_run =
      sweep.add_flag("--dry-run", arguments.dry_run,
                     "Only list the candidates, and compile CUDA's");
  sweep
      .add_option("--arch", arguments.architecture,
                  "Such as sm_90a, for a dry run with no GPU")
      ->needs(dry_run);
  sweep
      .add_option("-o,--output", arguments.output,
                  "The results file to add to; the header goes beside it")
      ->type_name("RESULTS");
}

void AddRepeatable(CLI::App& command, const char* flag, const char* type,
                   std::vector<std::string>& values, const char* help) {
  command.add_option(flag, values, help)
      ->type_name(type)
      ->allow_extra_args(false);
}

void AddFilterFlags(CLI::App& command, Arguments& arguments) {
  AddRepeatable(command, "--name", "PATTERN", arguments.names,
                "Only these workloads, such as '*decode*'; repeatable");
  AddRepeatable(command, "--machine", "TEXT", arguments.machines,
                "Only machines with this in their name; repeatable");
  AddDTypeFlag(command, arguments, "Only these KV dtypes");
}

void AddExportFlags(CLI::App& command, Arguments& arguments) {
  command.add_option("RESULTS", arguments.paths, "Results files or folders");
  CLI::Option* output = command
                            .add_option("-o,--output", arguments.output,
                                        "Default: standard output")
                            ->type_name("FILE");
  command.add_option("--format", arguments.format, "Default: header")
      ->check(CLI::IsMember({"header", "t4", "csv", "gbench"}));
  command.add_flag("--trials", arguments.trials,
                   "In CSV, every candidate instead of the winners");
  AddFilterFlags(command, arguments);
  AddMaxErrorFlag(command, arguments);
  command
      .add_option("--check", arguments.checked_header,
                  "Write nothing, and fail if this header is stale")
      ->type_name("HEADER")
      ->excludes(output);
}

void AddReportFlags(CLI::App& report, Arguments& arguments) {
  report.add_option("RESULTS", arguments.paths,
                    "Results files or folders. Default: results");
  report
      .add_option("-o,--output", arguments.output,
                  "Default: report.html, unless pictures are asked for")
      ->type_name("PAGE");
  AddFilterFlags(report, arguments);
  AddRepeatable(report, "--peers", "FILE", arguments.peers,
                "Other libraries' times, besides each NAME.peers.jsonl");
  AddRepeatable(report, "--picture", "CHART=FILE", arguments.pictures,
                "One chart as SVG, such as roofline=a.svg; repeatable");
  report.add_option("--svg", arguments.svg_folder, "Every chart as SVG")
      ->type_name("FOLDER");
}

int Run(int argc, char** argv, Arguments arguments) {
  CLI::App app(
      "Finds the fastest correct attention kernel for this machine, "
      "and writes the choice as a C++ header.",
      "attune");
  app.set_version_flag("--version", ThisBuild().version);
  app.require_subcommand(0, 1);
  std::map<const CLI::App*, std::function<int(const Arguments&)>> commands;
  const auto add = [&](const char* name, auto run,
                       const char* help) -> CLI::App& {
    CLI::App* command = app.add_subcommand(name, help);
    command->add_flag("--json", arguments.json, "Print one JSON object");
    commands[command] = run;
    return *command;
  };

  AddBackendFlags(
      add("info", InfoCommand, "The hardware and its measured limits"),
      arguments);
  CLI::App& list =
      add("list", ListCommand,
          "Suites, models, families and axes, or chosen workloads");
  AddWorkloadFlags(list, arguments);
  AddBackendFlags(list, arguments);
  AddSweepFlags(add("sweep", SweepCommand,
                    "Check and time candidates; write results and a header"),
                arguments);
  AddExportFlags(add("export", ExportCommand,
                     "One header from results, or a file for other tools"),
                 arguments);
  CompareArguments of_compare;
  CLI::App& compare = add(
      "compare",
      [&](const Arguments& all) { return CompareCommand(all, of_compare); },
      "Find regressions between results, programs or git revisions");
  AddCompareFlags(compare, arguments, of_compare);
  AddFilterFlags(compare, arguments);
  // No group hides it from the help.
  AddBackendFlags(*add(compare::protocol::kCommand, WorkerCommand,
                       "Check and time on request, for `compare`")
                       .group(""),
                  arguments);
  AddReportFlags(add("report", ReportCommand, "Charts of results, in one page"),
                 arguments);
  CLI::App& verify =
      add("verify", VerifyCommand, "Run case folders through the kernels");
  verify.add_option("PATH", arguments.paths, "Folders to search")->required();
  AddCacheFlag(verify, arguments);
  AddBackendFlags(verify, arguments);
  AddDTypeFlag(verify, arguments, "Default: f32, or on a GPU bf16");
  AddSetFlag(verify, arguments);
  AddReplayFlags(
      add("replay", ReplayCommand, "Run the search on a recorded space"),
      arguments);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  }
  if (app.get_subcommands().empty()) {
    throw InputError(
        "name a command: info, list, sweep, export, compare, report, verify or "
        "replay");
  }
  const int status = commands.at(app.get_subcommands().front())(arguments);
  FlushOutput();
  return status;
}

}  // namespace

int Main(int argc, char** argv, const Families& families) {
  Arguments arguments;
  arguments.families = families;
  arguments.has_own_families = true;
  return ReportErrors("attune", [&] { return Run(argc, argv, arguments); });
}

int Main(int argc, char** argv) {
  return ReportErrors("attune", [&] { return Run(argc, argv, {}); });
}

}  // namespace attune::tuner
