// Inline, as every source file that includes CLI11 is slow to compile.

#ifndef ATTUNE_TUNER_CLI_COMPARE_FLAGS_H_
#define ATTUNE_TUNER_CLI_COMPARE_FLAGS_H_

#include "tuner/cli/compare_command.h"
#include "tuner/cli/shared_flags.h"

namespace attune::tuner {

inline void AddCompareFlags(CLI::App& command, Arguments& arguments,
                            CompareArguments& own) {
  command
      .add_option("OLD_AND_NEW", arguments.paths,
                  "Two results files or folders, two tuner programs, or two "
                  "git revisions. One revision meets the working tree")
      ->required();
  command.add_option("--threshold", own.threshold, "The change that matters")
      ->type_name("PERCENT")
      ->capture_default_str();
  command.add_flag("--fail-on-unclear", own.fail_on_unclear,
                   "Exit with 1 where the data cannot tell");
  command.add_flag("--across-machines", own.across_machines,
                   "Allow the two sides to be different machines");
  command.add_option("--format", own.format, "Default: table")
      ->check(CLI::IsMember({"table", "markdown", "json"}));

  AddWorkloadFlags(command, arguments);
  AddBackendFlags(command, arguments);
  const auto add = [&](const char* flag, const char* type, auto& value,
                       const char* help) {
    command.add_option(flag, value, help)
        ->type_name(type)
        ->allow_extra_args(false)
        ->group("PROGRAMS AND REVISIONS");
  };
  add("--results", "PATH", own.results,
      "The old winners; repeatable. Default: results");
  add("--budget", "SECONDS", arguments.budget,
      "The most time for timing. Default: 5 a job, and at least 60");
  add("--sweep-budget", "SECONDS", own.sweep_budget,
      "For tuning one job. Default: 3");
  add("--trial-timeout", "SECONDS", arguments.trial_timeout,
      "When a build counts as hung. Default: from 60, by the job's size");
  add("--build", "COMMAND", own.build, "Builds a checkout of your repository");
  add("--program", "PATH", own.program, "The tuner that --build makes");
  add("--cache-dir", "FOLDER", own.cache, "Default: ~/.cache/attune/compare");
  command
      .add_flag("--allow-stale", own.allow_stale,
                "Pass a slowdown that retuning undoes")
      ->group("PROGRAMS AND REVISIONS");
}

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_CLI_COMPARE_FLAGS_H_
