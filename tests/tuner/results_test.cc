#include "tuner/results.h"

#include <filesystem>
#include <string>

#include "gtest/gtest.h"
#include "tests/tuner/support.h"
#include "tuner/peer_times.h"
#include "tuner/results_writer.h"
#include "tuner/workload_spec.h"

namespace attune::tuner::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSpec =
    "batch=2,heads=8,kv_heads=4,head_dim=64,q_len=1:3,kv_len=900,softcap=50";

RunRecord SomeRun(std::string id) {
  RunRecord run;
  run.id = std::move(id);
  run.started = "2026-01-02T03:04:05Z";
  run.machine = {"cpu", "Some \"CPU\"", 2, {4, 6}, {"AVX2"}, 1 << 20, "OS", ""};
  run.build.commit = "abc123";
  run.strategy = "random";
  run.seed = 0xFFFF'FFFF'FFFF'FFFF;
  return run;
}

Winner SomeWinner(std::string name) {
  Winner winner;
  winner.job = {ParseWorkload(kSpec), DType::kBF16};
  winner.job.workload.name = std::move(name);
  winner.candidate = {"flash", {{"target", "AVX2"}, {"vtile", 6}}};
  winner.error = 0.0025;
  winner.time_ms = 1.5;
  winner.default_time_ms = 2.25;
  winner.limit_fraction = 0.75;
  winner.candidates = 30;
  winner.rejected = 1;
  winner.space_size = 400;
  return winner;
}

class Results : public testing::Test {
 protected:
  // Appends a run with one winner, both called `name`.
  void AddRun(const std::string& name) const {
    ResultsWriter writer(path, SomeRun(name));
    writer.AddRun();
    const Winner winner = SomeWinner(name);
    writer.AddJob(0, winner.job);
    TrialRecord trial;
    trial.candidate = winner.candidate;
    trial.heat = 1;
    trial.seconds = {0.001, 0.0025};
    writer.AddTrial(0, trial);
    writer.AddWinner(0, winner);
  }

  // Such as "run:winner,winner run:".
  std::string Outline() const {
    std::string outline;
    for (const auto& [run, winners, jobs] : ReadResults(path)) {
      outline += (outline.empty() ? "" : " ") + run.id + ":";
      for (const Winner& winner : winners) outline += winner.job.workload.name;
    }
    return outline;
  }

  void Edit(std::string_view from, std::string_view to) const {
    std::string text = Contents(path);
    folder.Write(path, text.replace(text.find(from), from.size(), to));
  }

  void ExpectRefused(std::string_view cause) const {
    EXPECT_TRUE(IsRefused([&] { ReadResults(path); }, cause));
  }

  const TempFolder folder;
  const Path path = folder / "new/folder/tuned.jsonl";
};

TEST_F(Results, ComeBackAsWritten) {
  AddRun("a");
  const std::vector<RunResults> runs = ReadResults(path);
  ASSERT_EQ(Outline(), "a:a");
  const RunRecord& run = runs[0].run;
  EXPECT_EQ(run.started, "2026-01-02T03:04:05Z");
  EXPECT_EQ(run.machine.device, "Some \"CPU\"");
  EXPECT_EQ(run.machine.pinned_cpus, (std::vector{4, 6}));
  EXPECT_EQ(run.build.commit, "abc123");
  EXPECT_EQ(run.seed, 0xFFFF'FFFF'FFFF'FFFF);
  const Winner& winner = runs[0].winners[0];
  EXPECT_EQ(FormatWorkload(winner.job.workload), kSpec);
  EXPECT_EQ(winner.job.dtype, DType::kBF16);
  EXPECT_TRUE(winner.candidate == SomeWinner("a").candidate);
  EXPECT_EQ(winner.error, 0.0025);
  EXPECT_EQ(winner.time_ms, 1.5);
  EXPECT_EQ(winner.default_time_ms, 2.25);
  EXPECT_EQ(winner.limit_fraction, 0.75);
  EXPECT_FALSE(winner.gain_over_baseline.has_value());
  EXPECT_EQ(winner.space_size, 400);
  EXPECT_TRUE(Mentions(Contents(path), R"("samples_ms":[1.0,2.5])"));
}

TEST_F(Results, AreOnlyAppendedTo) {
  AddRun("a");
  const std::string first = Contents(path);
  AddRun("b");
  EXPECT_TRUE(Contents(path).starts_with(first));
  EXPECT_EQ(Outline(), "a:a b:b");
}

TEST_F(Results, OfSweepsThatRanAtOnceStayApart) {
  ResultsWriter a(path, SomeRun("a"));
  ResultsWriter b(path, SomeRun("b"));
  a.AddRun();
  b.AddRun();
  a.AddWinner(0, SomeWinner("1"));
  b.AddWinner(0, SomeWinner("2"));
  a.AddWinner(1, SomeWinner("3"));
  EXPECT_EQ(Outline(), "a:13 b:2");
}

TEST_F(Results, SurviveASweepKilledAtAnyByte) {
  AddRun("a");
  const size_t first_run = Contents(path).size();
  AddRun("b");
  const std::string whole = Contents(path);
  const size_t second_record = whole.find('\n', first_run);
  for (size_t size = first_run; size <= whole.size(); ++size) {
    folder.Write(path, whole.substr(0, size));
    std::string expected = size < second_record ? "a:a" : "a:a b:";
    if (size + 1 >= whole.size()) expected += "b";
    ASSERT_EQ(Outline(), expected) << size;
    AddRun("c");
    ASSERT_EQ(Outline(), expected + " c:c") << size;
  }
}

TEST_F(Results, SurviveAnotherSweepsTornLineInTheirMidst) {
  ResultsWriter a(path, SomeRun("a"));
  a.AddRun();
  for (const std::string& torn :
       {std::string(R"({"type":"trial","run":"b","fault":"it cr)"),
        std::string("{"), std::string(4096, '\0')}) {
    folder.Write(path, Contents(path) + torn);
    a.AddWinner(0, SomeWinner("1"));
  }
  EXPECT_EQ(Outline(), "a:111");
}

TEST_F(Results, SurviveAWindowsEditor) {
  AddRun("a");
  std::string text = "\xEF\xBB\xBF";
  for (const char c : Contents(path)) {
    text += c == '\n' ? "\r\n" : std::string(1, c);
  }
  folder.Write(path, text + "\r\n");
  AddRun("b");
  EXPECT_EQ(Outline(), "a:a b:b");
}

TEST_F(Results, SkipRecordsAndKeysThatLaterVersionsAdd) {
  AddRun("a");
  Edit(R"("type":"job")", R"("type":"weather")");
  Edit(R"("time_ms")", R"("joules":3,"time_ms")");
  EXPECT_EQ(Outline(), "a:a");
}

TEST_F(Results, RefuseAForeignFile) {
  for (const char* text :
       {"My notes\n", "[1, 2]", "{\"type\":\"log\"}\n", "{\n  \"a\": 1\n}\n"}) {
    folder.Write(path, text);
    ExpectRefused("no Attune results record");
  }
}

TEST_F(Results, RefuseANewerFormat) {
  AddRun("a");
  Edit(R"("format":1)", R"("format":2)");
  ExpectRefused("format 2 needs a newer Attune");
}

TEST_F(Results, RefuseDamageWithinARun) {
  AddRun("a");
  Edit(R"("heat":1)", R"("heat":)");
  ExpectRefused("tuned.jsonl:3: the line is damaged");
}

TEST_F(Results, RefuseAWinnerThatMakesNoSense) {
  const std::vector<std::pair<const char*, const char*>> edits = {
      {R"("time_ms":1.5)", R"("time_ms":"1.5")"},
      {R"("time_ms":1.5,)", ""},
      {R"("rejected":)", R"("rejected":1e308,"was":)"},
      {R"("rejected":)", R"("rejected":4294967297,"was":)"},
      {R"("vtile":6},"time_ms")", R"("vtile":6.5},"time_ms")"},
      {R"("vtile":6},"time_ms")", R"("vtile":4294967302},"time_ms")"},
      {R"("type":"winner","run":"a")", R"("type":"winner","run":"z")"}};
  for (const auto& [from, to] : edits) {
    SCOPED_TRACE(to);
    fs::remove(path);
    AddRun("a");
    Edit(from, to);
    ExpectRefused("tuned.jsonl:4: ");
  }
}

TEST(DefaultResultsPath, IsAFolderNamedAfterTheDevice) {
  Machine machine;
  machine.device = " Intel(R) Xeon(R) ../8480+ @ 2.0GHz (x)";
  EXPECT_EQ(DefaultResultsPath(machine),
            "results/intel-r-xeon-r-8480-2-0ghz-x/tuned.jsonl");
}

TEST(RecordedResults, OfTheFirstReleaseOpenWhole) {
  const std::vector<RunResults> runs =
      ReadResults(Path(RELEASED_DIR) / "format-1.jsonl");
  ASSERT_EQ(runs.size(), 1U);
  EXPECT_EQ(runs[0].run.strategy, "descent");
  EXPECT_EQ(runs[0].jobs.at(0).trials.size(), 6U);
  const Winner& winner = runs[0].winners.at(0);
  EXPECT_EQ(winner.job.workload.name, "llama3-1b-prefill-512");
  EXPECT_NEAR(winner.time_ms, 6.991, 1e-3);
  EXPECT_NEAR(Median(winner.samples_ms), 6.991, 1e-3);
}

TEST(PeerTimes, AreAddedToTheirFileAndNoOther) {
  const TempFolder folder;
  const std::string old =
      R"({"device":"A","workload":"w","kv_dtype":"f32","peer":"p","time_ms":1})";
  const Path path = folder.Write("a.peers.jsonl", old);
  const std::vector<PeerTime> times = {
      {"B", 2, "x", DType::kBF16, "q", 2.5, ""},
      {"B", {}, "x", DType::kInt8, "q", {}, "refused"}};
  AppendPeerTimes(path, times);
  EXPECT_EQ(Contents(path), old + R"(
{"device":"B","threads":2,"workload":"x","kv_dtype":"bf16","peer":"q","time_ms":2.5}
{"device":"B","workload":"x","kv_dtype":"int8","peer":"q","time_ms":null,"note":"refused"}
)");
  EXPECT_TRUE(IsRefused([&] { AppendPeerTimes(folder / "a.jsonl", times); },
                        "must end in .peers.jsonl"));
  const Path other = folder.Write("b.peers.jsonl", "notes\n");
  EXPECT_TRUE(IsRefused([&] { AppendPeerTimes(other, times); }, "jsonl:1:"));
  EXPECT_EQ(Contents(other), "notes\n");
}

TEST(RecordedResults, StillOpen) {
  if (!fs::exists(ATTUNE_RESULTS_DIR)) GTEST_SKIP() << "no results folder";
  int files = 0;
  for (const Path& path :
       fs::recursive_directory_iterator(ATTUNE_RESULTS_DIR)) {
    if (!IsResultsFile(path)) continue;
    ++files;
    EXPECT_FALSE(ReadResults(path).empty()) << path;
  }
  EXPECT_GT(files, 0);
}

}  // namespace
}  // namespace attune::tuner::test
