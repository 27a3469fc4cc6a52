// The flags that several commands and attune_bench have in common.

#ifndef ATTUNE_TUNER_CLI_SHARED_FLAGS_H_
#define ATTUNE_TUNER_CLI_SHARED_FLAGS_H_

#include <string>

#include "CLI/CLI.hpp"
#include "tuner/cli/arguments.h"
#include "tuner/spec_fields.h"

namespace attune::tuner {

inline void AddWorkloadFlags(CLI::App& command, Arguments& arguments,
                             bool with_cases = false) {
  using Kind = WorkloadFlag::Kind;
  const auto add = [&](const char* flag, const char* type, Kind kind,
                       const char* help) {
    const auto append = [&arguments, kind](const std::string& value) {
      arguments.selection.push_back({kind, value});
    };
    command.add_option_function<std::string>(flag, append, help)
        ->type_name(type)
        ->trigger_on_parse()
        ->group("WORKLOADS (repeatable)");
  };
  add("--suite", "NAME", Kind::kSuite, "A built-in suite");
  add("--model", "NAME|CONFIG", Kind::kModel,
      "A built-in model, or a Hugging Face config.json");
  add("--workload", "SPEC", Kind::kSpec,
      "Such as heads=8,kv_heads=4,head_dim=256,q_len=1,kv_len=4096");
  add("--workloads", "FILE", Kind::kFile, "One SPEC per line");
  if (with_cases)
    add("--case", "FOLDER", Kind::kCase, "Your own tensors, in case folders");
  const auto shape = [&](const char* flag, auto& count, int max,
                         const char* help) {
    const auto set = [&count, flag, max](const std::string& text) {
      count = ParseCount(flag, text, 1, max);
    };
    command.add_option_function<std::string>(flag, set, help)
        ->type_name("N")
        ->group("SHAPING A MODEL");
  };
  Serving& serving = arguments.serving;
  shape("--context", serving.context, kMaxTokens,
        "Keys in the cache. Default: up to 8k");
  shape("--batch", serving.batch, kMaxBatch, "Sequences in a call");
  shape("--tensor-parallel", serving.ranks, kMaxHeads,
        "Ranks that share the heads; one is tuned");
}

inline void AddBackendFlags(CLI::App& command, Arguments& arguments) {
  command.add_option("--backend", arguments.backend, "Default: cpu")
      ->check(CLI::IsMember({"cpu", "cuda"}));
  command
      .add_option("--threads", arguments.threads, "Default: the physical cores")
      ->check(CLI::Range(1, 128));
  command.add_option("--device", arguments.device, "Which GPU");
}

inline void AddDTypeFlag(CLI::App& command, Arguments& arguments,
                         const char* help) {
  command.add_option("--kv-dtype", arguments.kv_dtypes, help)
      ->type_name("A,B")
      ->allow_extra_args(false);
}

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_CLI_SHARED_FLAGS_H_
