#include "tuner/cli/sweep_summary.h"

#include <algorithm>
#include <cstdio>

#include "tuner/cli/table.h"
#include "tuner/cli/winner_table.h"
#include "tuner/json.h"
#include "tuner/recommend.h"
#include "tuner/workload_spec.h"

namespace attune::tuner {
namespace {

struct Recommendation {
  std::string name;
  const Winner* winner;  // Null if no dtype is accurate enough.
};

std::vector<Recommendation> Recommend(const SweepOptions& options,
                                      const SweepOutcome& outcome) {
  std::vector<Recommendation> recommendations;
  if (!options.max_error) return recommendations;
  for (const Workload& workload : options.workloads) {
    std::vector<const Winner*> by_dtype;
    for (const Winner& winner : outcome.winners) {
      const Workload& own = winner.job.workload;
      if (own.name == workload.name &&
          IdentityOf(own) == IdentityOf(workload)) {
        by_dtype.push_back(&winner);
      }
    }
    recommendations.push_back(
        {workload.name, FastestWithin(by_dtype, *options.max_error)});
  }
  return recommendations;
}

template <class T>
T Total(const SweepOutcome& outcome, T Winner::* field) {
  T total = 0;
  for (const Winner& winner : outcome.winners) total += winner.*field;
  for (const Winner& winner : outcome.parts) total += winner.*field;
  return total;
}

Json SummaryOf(const SweepOptions& options, const SweepOutcome& outcome,
               const Machine& machine, double seconds) {
  Json json = {{"winners", Json::array()}, {"failures", Json::array()}};
  for (const Winner& winner : outcome.winners)
    json["winners"].push_back(ToJson(winner, machine));
  for (const Winner& part : outcome.parts)
    json["parts"].push_back(ToJson(part, machine));
  for (const Failure& failure : outcome.failures) {
    json["failures"].push_back({{"name", failure.workload.name},
                                {"kv_dtype", InfoOf(failure.dtype).name},
                                {"reason", failure.reason}});
  }
  for (const auto& [name, winner] : Recommend(options, outcome)) {
    json["recommended"].push_back(
        {{"name", name},
         {"kv_dtype", winner ? Json(InfoOf(winner->job.dtype).name) : Json()}});
  }
  if (!outcome.ended_by.empty()) json["ended_by"] = outcome.ended_by;
  json.update(
      {{"reused_trials", Total(outcome, &Winner::reused)},
       {"seconds", Rounded(seconds)},
       {"kernel_seconds", Rounded(Total(outcome, &Winner::kernel_seconds))},
       {"results", options.results.string()},
       {"header", options.header.string()}});
  return json;
}

void PrintTables(const SweepOptions& options, const SweepOutcome& outcome,
                 const Machine& machine) {
  fmt::println("{}{}\n", machine.device,
               machine.backend == "cpu"
                   ? fmt::format(", threads: {}", machine.threads)
                   : "");
  PrintWinners(outcome.winners, outcome.parts);
  if (!machine.limit_note.empty()) fmt::println("Note: {}", machine.limit_note);
  if (!options.max_error) return;
  fmt::println("\nThe fastest KV dtype with an error of at most {:g}:",
               *options.max_error);
  std::vector<TableRow> rows;
  for (const auto& [name, winner] : Recommend(options, outcome)) {
    rows.push_back(
        {name, winner ? std::string(InfoOf(winner->job.dtype).name) : "none"});
  }
  PrintTable("<<", rows);
}

}  // namespace

void PrintSummary(const SweepOptions& options, const SweepOutcome& outcome,
                  const Machine& machine, double seconds, bool as_json) {
  if (as_json) {
    fmt::println("{}", Dump(SummaryOf(options, outcome, machine, seconds)));
  } else if (!outcome.winners.empty()) {
    PrintTables(options, outcome, machine);
  }
  std::fflush(stdout);
  for (const Failure& failure : outcome.failures) {
    fmt::println(stderr, "attune: {} for {}", failure.reason, Label(failure));
  }
  if (!outcome.ended_by.empty()) {
    fmt::println(stderr, "attune: the sweep ended early: {}", outcome.ended_by);
  }
  if (const int disturbed = Total(outcome, &Winner::disturbed_samples);
      disturbed > 20) {
    fmt::println(
        stderr, "The machine was busy, and {} disturbed samples had to be kept",
        disturbed);
  }
  const int reused = Total(outcome, &Winner::reused);
  fmt::println(stderr, "Reused {} trials{}", reused,
               reused != 0 ? "; --fresh times them again" : "");
  if (!outcome.winners.empty()) {
    fmt::println(stderr, "Wrote {} and {}", options.results.string(),
                 options.header.string());
  }
}

}  // namespace attune::tuner
