// Times rivals in turn. Reads a JSON array of winners' records from standard
// input, and prints their times over that of the first.

#include <iostream>
#include <map>
#include <memory>
#include <vector>

#include "tuner/cli/report_errors.h"
#include "tuner/cpu/backend.h"
#include "tuner/fixture.h"
#include "tuner/json.h"
#include "tuner/measure.h"
#include "tuner/results.h"
#include "tuner/stopwatch.h"
#include "tuner/workload_spec.h"

namespace attune::tuner {
namespace {

constexpr int kMinRounds = 9;
constexpr double kSecondsPerCandidate = 0.3;

struct Setup {
  Setup(const Json& rival, Backend& backend)
      : job{ParseWorkload(rival.at("workload").get<std::string>()),
            ParseDType(rival.at("kv_dtype").get<std::string>())},
        fixture(MakeFixture(job.workload, /*seed=*/1, backend)),
        stage(fixture->Prepare(job.dtype)) {}

  Job job;
  std::unique_ptr<Fixture> fixture;
  std::unique_ptr<Stage> stage;
};

Json TimeInTurn(const Json& rivals, Backend& backend) {
  std::map<Json, Setup> setups;
  std::vector<std::unique_ptr<Trial>> trials;
  for (const Json& rival : rivals) {
    const Json job = {rival.at("workload"), rival.at("kv_dtype")};
    const Setup& setup = setups.try_emplace(job, rival, backend).first->second;
    trials.push_back(setup.stage->MakeTrial(ParseCandidate(Dump(rival))));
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
    fmt::println("{}", attune::tuner::Dump(attune::tuner::TimeInTurn(
                           Json::parse(std::cin), *backend)));
    return 0;
  });
}
