// Times candidates in turn. Reads a JSON array of {"workload", "kv_dtype",
// "candidates"} from standard input, and prints for each the candidates' times
// over that of its first.

#include <iostream>
#include <memory>
#include <vector>

#include "tuner/cli/report_errors.h"
#include "tuner/cpu/backend.h"
#include "tuner/inputs.h"
#include "tuner/json.h"
#include "tuner/measure.h"
#include "tuner/results.h"
#include "tuner/stopwatch.h"
#include "tuner/workload_spec.h"

namespace attune::tuner {
namespace {

constexpr int kMinRounds = 9;
constexpr double kSecondsPerCandidate = 0.4;

Json TimeInTurn(const Json& contest, Backend& backend) {
  const Job job{ParseWorkload(contest.at("workload").get<std::string>()),
                ParseDType(contest.at("kv_dtype").get<std::string>())};
  const Inputs inputs(job.workload, /*seed=*/1, backend.HostThreads());
  const auto stage = backend.Prepare(job.problem(), inputs.tensors());
  std::vector<std::unique_ptr<Trial>> trials;
  for (const Json& candidate : contest.at("candidates")) {
    trials.push_back(stage->MakeTrial(ParseCandidate(Dump(candidate))));
    trials.back()->Time();
  }
  std::vector<std::vector<double>> seconds(trials.size());
  const Stopwatch clock;
  for (int round = 0; round < kMinRounds ||
                      clock.Seconds() < kSecondsPerCandidate * trials.size();
       ++round) {
    for (size_t turn = 0; turn < trials.size(); ++turn) {
      const size_t i = round % 2 == 0 ? turn : trials.size() - 1 - turn;
      seconds[i].push_back(Sample(*trials[i]));
    }
  }
  Json ratios;
  for (const std::vector<double>& own : seconds)
    ratios.push_back(MedianRatio(own, seconds.front()));
  return ratios;
}

}  // namespace
}  // namespace attune::tuner

int main() {
  using attune::tuner::Json;
  return attune::tuner::ReportErrors("attune_head_to_head", [] {
    const auto backend = attune::tuner::cpu::MakeBackend(/*threads=*/0);
    Json all;
    for (const Json& contest : Json::parse(std::cin))
      all.push_back(attune::tuner::TimeInTurn(contest, *backend));
    fmt::println("{}", attune::tuner::Dump(all));
    return 0;
  });
}
