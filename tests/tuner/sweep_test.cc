// What a sweep does when a back end leaves a candidate out, or breaks down.

#include "tuner/sweep.h"

#include <algorithm>
#include <utility>

#include "tests/tuner/scripted_backend.h"
#include "tests/tuner/support.h"
#include "tuner/json.h"
#include "tuner/results.h"
#include "tuner/workload_spec.h"

namespace attune::tuner::test {
namespace {

SweepOptions TwoWorkloads(const TempFolder& folder) {
  SweepOptions options;
  options.workloads = {ParseWorkload("name=a,heads=2,head_dim=32,kv_len=10"),
                       ParseWorkload("name=b,heads=2,head_dim=32,kv_len=20")};
  options.dtypes = {DType::kF32};
  options.strategy = "exhaustive";
  options.results = folder / "results.jsonl";
  return options;
}

TEST(Sweep, RecordsAPrunedCandidateAsNoFault) {
  cpu::Family spilling = HonestFamily("spilling");
  spilling.bind = [](const Settings& /*settings*/) -> cpu::Kernel {
    throw Pruned("it spills");
  };
  ScriptedBackend backend({HonestFamily("honest"), spilling},
                          [](const Candidate& /*candidate*/) { return 1.0; });
  const TempFolder folder;
  const SweepOutcome outcome = Sweep(
      TwoWorkloads(folder), backend,
      {.on_rejection = [](const Job&, const TrialRecord&) { ADD_FAILURE(); }});
  ASSERT_EQ(outcome.winners.size(), 2);
  EXPECT_EQ(outcome.winners[0].pruned, 1);
  EXPECT_EQ(outcome.winners[0].rejected, 0);
  EXPECT_TRUE(Mentions(Contents(folder / "results.jsonl"),
                       R"("outcome":"pruned","fault":"it spills")"));
}

TEST(Sweep, KeepsEarlierWinnersWhenTheDeviceIsLost) {
  const cpu::Family fatal =
      PlantedFamily("fatal", [](const Problem& problem, const Operands&,
                                const KvCache&, Executor&, Buffer&) {
        if (problem.sequences[0].kv_len == 20)
          throw DeviceError("illegal address");
        return Status::Error("not yet");
      });
  ScriptedBackend backend({HonestFamily("honest"), fatal},
                          [](const Candidate& /*candidate*/) { return 1.0; });
  const TempFolder folder;
  const SweepOutcome outcome = Sweep(TwoWorkloads(folder), backend);
  EXPECT_EQ(outcome.ended_by, "illegal address");
  EXPECT_EQ(outcome.winners.size(), 1);
  EXPECT_EQ(ReadResults(folder / "results.jsonl").at(0).winners.size(), 1);
}

// The trials that a sweep reuses after the first sweep's run record is edited.
int ReusedAfter(std::string_view key, std::string_view value,
                bool fresh = false) {
  ScriptedBackend backend({HonestFamily("honest", 3)},
                          [](const Candidate& /*candidate*/) { return 1.0; });
  const TempFolder folder;
  SweepOptions options = TwoWorkloads(folder);
  Sweep(options, backend);
  const std::string text = Contents(options.results);
  Json run = Json::parse(text.substr(0, text.find('\n')));
  run[Json::json_pointer(std::string(key))] = Json::parse(value);
  const std::string before = Dump(run) + text.substr(text.find('\n'));
  folder.Write(options.results, before);
  options.fresh = fresh;
  const SweepOutcome outcome = Sweep(options, backend);
  EXPECT_TRUE(Contents(options.results).starts_with(before));
  return outcome.winners.at(0).reused + outcome.winners.at(1).reused;
}

TEST(Sweep, ReusesOnlyWhatWasMeasuredAlike) {
  EXPECT_EQ(ReusedAfter("/build/commit", R"("other")"), 6);
  EXPECT_EQ(ReusedAfter("/request", R"("other")"), 6);
  EXPECT_EQ(ReusedAfter("/build/commit", R"("other")", /*fresh=*/true), 0);
  for (const char* key :
       {"/build/kernel_hash", "/build/compiler", "/build/flags",
        "/build/highway", "/build/version", "/machine/device",
        "/machine/details/driver", "/method"}) {
    EXPECT_EQ(ReusedAfter(key, R"("other")"), 0) << key;
  }
  EXPECT_EQ(ReusedAfter("/machine/threads", "7"), 0);
  EXPECT_EQ(ReusedAfter("/machine/last_level_cache_bytes", "7"), 0);
}

TEST(Sweep, StartsFromTheWinnerOfASimilarWorkload) {
  std::vector<int> order;
  ScriptedBackend backend({HonestFamily("honest", 9)},
                          [&](const Candidate& candidate) {
                            const int id = SizeOf(candidate.config, "id");
                            if (std::ranges::count(order, id) == 0)
                              order.push_back(id);
                            return id == 6 ? 0.5 : 1.0;
                          });
  const TempFolder folder;
  Sweep(TwoWorkloads(folder), backend,
        {.on_progress = [&, name = std::string()](const Job& job, double,
                                                  double) mutable {
          if (std::exchange(name, job.workload.name) != job.workload.name)
            order.clear();
        }});
  EXPECT_EQ(order.at(1), 6);
}

}  // namespace
}  // namespace attune::tuner::test
