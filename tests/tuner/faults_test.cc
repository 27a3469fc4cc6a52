// Real crashes, signals and full disks, on a tuner with a faulty kernel.

#include <algorithm>
#include <chrono>
#include <csignal>
#include <map>
#include <set>
#include <thread>

#include "tests/tuner/support.h"
#include "tuner/json.h"
#include "tuner/results.h"

namespace attune::tuner::test {
namespace {

namespace fs = std::filesystem;
using Strings = std::vector<std::string>;

bool Eventually(const std::function<bool()>& holds) {
  for (int i = 0; i < 12000 && !holds(); ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return holds();
}

bool IsRunning(int process) {
  const std::string status = Contents(fmt::format("/proc/{}/status", process));
  return !status.empty() && status.find("(zombie)") == std::string::npos;
}

int WorkerOf(const Process& tuner) {
  for (const Path& entry : fs::directory_iterator("/proc")) {
    const auto id = ParseNumber<int>(entry.filename().string());
    if (id && Contents(entry / "status")
                      .find(fmt::format("PPid:\t{}\n", tuner.id())) !=
                  std::string::npos) {
      return *id;
    }
  }
  return 0;
}

class Faults : public testing::Test {
 protected:
  static Strings Command(const Strings& more = {}) {
    Strings command = {"sweep",
                       "--json",
                       "--threads=1",
                       "--kv-dtype=f32",
                       "--strategy=exhaustive",
                       "--output=r.jsonl",
                       "--workload=name=a,heads=2,head_dim=32,q_len=20"};
    command.insert(command.end(), more.begin(), more.end());
    return command;
  }

  Json Sweep(const Strings& more = {}) const {
    const Output output =
        RunProgram(FAULTY_PROGRAM, Command(more), folder.path());
    EXPECT_EQ(output.status, 0) << output.err;
    return Json::parse(output.out);
  }

  // The candidates that have a finished trial in the file, over all its jobs.
  int Finished() const {
    if (!fs::exists(results)) return 0;
    std::set<std::string> finished;
    for (const RunResults& run : ReadResults(results)) {
      for (const auto& [index, recorded] : run.jobs) {
        for (const TrialRecord& trial : recorded.trials) {
          finished.insert(recorded.job.workload.name +
                          ToString(trial.candidate));
        }
      }
    }
    return static_cast<int>(finished.size());
  }

  void ExpectToResume(const Strings& more = {}) const {
    const std::string before = Contents(results);
    const int finished = Finished();
    ASSERT_GT(finished, 0);
    const Json summary = Sweep(more);
    EXPECT_EQ(summary.at("reused_trials"), finished);
    for (const Json& winner : summary.at("winners"))
      EXPECT_EQ(winner.at("candidates"), 40);
    EXPECT_TRUE(Contents(results).starts_with(before));
    EXPECT_TRUE(Mentions(Contents(folder / "r.h"), R"("faulty")"));
  }

  const TempFolder folder;
  const Path results = folder / "r.jsonl";
};

TEST_F(Faults, EachIsRecordedAgainstItsConfigAndTheSweepGoesOn) {
  const Strings flags = {
      "--set=id=0", "--trial-timeout=2",
      "--set=fault=segv,abort,none,exit,hang,killed,sticky,throw,greedy,late"};
  const Json winner = Sweep(flags).at("winners").at(0);
  EXPECT_EQ(winner.at("config").at("fault"), "none");
  EXPECT_EQ(winner.at("rejected"), 9);
  EXPECT_EQ(winner.at("reused"), 0);

  const std::vector<RunResults> runs = ReadResults(results);
  ASSERT_EQ(runs.size(), 1U);
  std::map<std::string, std::string> faults;
  for (const TrialRecord& trial : runs[0].jobs.at(0).trials) {
    faults[ToString(trial.candidate.config.at("fault"))] += trial.verdict.fault;
  }
  EXPECT_EQ(faults,
            (std::map<std::string, std::string>{
                {"abort", "it crashed: Aborted"},
                {"exit", "it exited with status 0"},
                {"greedy", "it ran out of memory"},
                {"hang", "it hung for 2 s"},
                {"killed", "it was killed, probably for lack of memory"},
                {"late", "it crashed: Segmentation fault"},
                {"none", ""},
                {"segv", "it crashed: Segmentation fault"},
                {"sticky", "an illegal address"},
                {"throw", "it threw: oops"}}));

  // Another command does not run into them again.
  Strings longer = flags;
  longer.emplace_back("--seed=2");
  const Output again =
      RunProgram(FAULTY_PROGRAM, Command(longer), folder.path());
  EXPECT_TRUE(Mentions(again.err, "Reused 10 trials"));
  EXPECT_FALSE(Mentions(again.err, "rejected"));
}

TEST_F(Faults, AJobWhoseEveryKernelCrashesFailsAndTheNextOneRuns) {
  const Output output =
      RunProgram(FAULTY_PROGRAM,
                 Command({"--set=id=0,1", "--set=fault=segv",
                          "--workload=name=b,heads=1,head_dim=8,q_len=9"}),
                 folder.path());
  EXPECT_EQ(output.status, 1);
  EXPECT_EQ(Json::parse(output.out).at("failures").size(), 2U);
  EXPECT_EQ(Finished(), 4);
}

TEST_F(Faults, TheSameCommandResumesAfterCtrlCOrKill) {
  const Strings second = {"--workload=name=b,heads=2,head_dim=32,q_len=30"};
  for (const int signal : {SIGINT, SIGKILL}) {
    fs::remove(results);
    const Process tuner(FAULTY_PROGRAM, Command(second), folder.path());
    // In the first job, and then in the second.
    ASSERT_TRUE(
        Eventually([&] { return Finished() > (signal == SIGINT ? 5 : 45); }));
    const int worker = WorkerOf(tuner);
    ASSERT_TRUE(IsRunning(worker));
    // A terminal signals the whole group, and kill -9 the tuner alone.
    kill(signal == SIGINT ? -tuner.id() : tuner.id(), signal);
    EXPECT_EQ(tuner.Wait().status, -1);
    ASSERT_TRUE(Eventually([&] { return !IsRunning(worker); }));
    EXPECT_FALSE(Mentions(Contents(results), "rejected\","));
    ExpectToResume(second);
  }
}

TEST_F(Faults, AHungWorkerDoesNotOutliveTheTuner) {
  const Process tuner(FAULTY_PROGRAM,
                      Command({"--set=fault=hang", "--trial-timeout=999"}),
                      folder.path());
  ASSERT_TRUE(Eventually([&] {
    return Mentions(Contents(results), R"("type":"job")") ? true : false;
  }));
  const int worker = WorkerOf(tuner);
  ASSERT_TRUE(IsRunning(worker));
  kill(tuner.id(), SIGKILL);
  EXPECT_TRUE(Eventually([&] { return !IsRunning(worker); }));
}

TEST_F(Faults, TheSameCommandResumesAfterAQuotaTearsALine) {
  Strings command = Command();
  command.insert(command.begin(),
                 {"-c", R"(ulimit -f 8 && exec "$0" "$@")", FAULTY_PROGRAM});
  const Output output = RunProgram("sh", command, folder.path());
  EXPECT_EQ(output.status, 2);
  EXPECT_TRUE(Mentions(output.err, "cannot write r.jsonl: File too large"));
  ExpectToResume();
}

TEST_F(Faults, TheSameCommandResumesAfterAFullDisk) {
  fs::create_directory(folder / "disk");
  Strings command = Command();
  command.insert(
      command.begin(),
      {"--map-root-user", "--mount", "sh", "-c",
       R"(mount -t tmpfs -o size=8k small disk && cd disk && "$0" "$@"; cp r.jsonl ..)",
       FAULTY_PROGRAM});
  const Output output = RunProgram("unshare", command, folder.path());
  if (!fs::exists(results))
    GTEST_SKIP() << "cannot mount a small disk: " << output.err;
  EXPECT_TRUE(Mentions(output.err, "No space left on device"));
  ExpectToResume();
}

TEST_F(Faults, TwoSweepsShareOneFile) {
  const Process first(FAULTY_PROGRAM, Command({"--fresh"}), folder.path());
  const Process second(
      FAULTY_PROGRAM,
      Command({"--fresh", "--workload=name=b,heads=1,head_dim=8,q_len=9"}),
      folder.path());
  EXPECT_EQ(first.Wait().status, 0);
  EXPECT_EQ(second.Wait().status, 0);
  const std::string text = Contents(results);
  for (const std::string_view line : Split(Trim(text), '\n'))
    ASSERT_TRUE(Json::accept(line)) << line;
  const std::vector<RunResults> runs = ReadResults(results);
  ASSERT_EQ(runs.size(), 2U);
  EXPECT_EQ(runs[0].winners.size() + runs[1].winners.size(), 3U);
  EXPECT_EQ(RunProgram(FAULTY_PROGRAM, {"export", "--check", "r.h", "r.jsonl"},
                       folder.path())
                .status,
            0);
}

TEST_F(Faults, AChangedProgramReusesNothingAndFindsItsHeaderStale) {
  Sweep({"--set=id=0,1"});
  const Path changed = folder.Write("changed", Contents(FAULTY_PROGRAM) + "x");
  fs::permissions(changed, fs::perms::owner_all);
  const Output check =
      RunProgram(changed, {"export", "--check", "r.h"}, folder.path());
  EXPECT_EQ(check.status, 1);
  EXPECT_TRUE(Mentions(check.err, "other kernel sources"));
  EXPECT_TRUE(Mentions(
      RunProgram(changed, Command({"--set=id=0,1"}), folder.path()).err,
      "Reused 0 trials"));
}

}  // namespace
}  // namespace attune::tuner::test
