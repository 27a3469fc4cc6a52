// The attune program, as a user runs it.

#include <algorithm>
#include <cstring>
#include <set>

#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "tests/tuner/case_folder.h"

namespace attune::tuner::test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using Strings = std::vector<std::string>;

constexpr const char* kDecode =
    "--workload=name=decode,heads=8,kv_heads=2,head_dim=64,kv_len=1k";
constexpr const char* kPrefill =
    "--workload=name=prefill,heads=2,head_dim=32,q_len=50,softcap=30";

class Program : public testing::Test {
 protected:
  // Runs in `folder`.
  Output Run(Strings arguments) const {
    return RunProgram(ATTUNE_PROGRAM, std::move(arguments), folder.path());
  }

  // Returns the standard output.
  std::string Succeed(const Strings& arguments) const {
    const Output output = Run(arguments);
    EXPECT_EQ(output.status, 0) << output.err;
    return output.out;
  }

  Json AsJson(Strings arguments) const {
    arguments.emplace_back("--json");
    return Json::parse(Succeed(arguments));
  }

  void ExpectBadUsage(const Strings& arguments, std::string_view cause) const {
    SCOPED_TRACE(cause);
    const Output output = Run(arguments);
    EXPECT_EQ(output.status, 2);
    EXPECT_EQ(output.out, "");
    EXPECT_EQ(std::ranges::count(output.err, '\n'), 1) << output.err;
    EXPECT_TRUE(Mentions(output.err, cause));
  }

  const TempFolder folder;
};

TEST_F(Program, InfoMeasuresTheLimits) {
  const Json info = AsJson({"info", "--threads=1"});
  EXPECT_EQ(info.at("machine").at("threads"), 1);
  EXPECT_FALSE(info.at("machine").at("targets").empty());
  EXPECT_GT(info.at("peak_gflops").at("f32"), 0);
  EXPECT_GT(info.at("peak_gflops").at("bf16"), 0);
  EXPECT_GT(info.at("read_gb_per_s"), 0);
}

TEST_F(Program, ListNamesSuitesModelsFamiliesAndAxes) {
  const std::string text = Succeed({"list"});
  for (const char* word :
       {"quick", "scoreboard", "gemma-2b", "gemma2-2b", "gemma3-4b",
        "paligemma", "llama3-8b", "mistral", "qwen", "phi3", "flash",
        "three_pass", "vtile", "target_parallelism", "block_m", "block_n",
        "block_d", "kv_dtype"}) {
    EXPECT_TRUE(Mentions(text, word));
  }
}

TEST_F(Program, ListDescribesWorkloadsInTheOrderGiven) {
  folder.Write("list.txt", "name=ragged,heads=1,head_dim=4,kv_len=3:5\n");
  const Json workloads =
      AsJson({"list", kDecode, "--workloads", "list.txt", kPrefill})
          .at("workloads");
  ASSERT_EQ(workloads.size(), 3U);
  const Json first = Json::parse(R"({"name": "decode", "batch": 1, "heads": 8,
      "kv_heads": 2, "head_dim": 64, "q_len": 1, "kv_len": 1024, "window": 0,
      "softcap": 0, "scale": 0.125})");
  for (const auto& [key, value] : first.items()) {
    EXPECT_EQ(workloads[0].at(key), value) << key;
  }
  EXPECT_EQ(workloads[1].at("kv_len"), Json::array({3, 5}));
  EXPECT_EQ(workloads[2].at("softcap"), 30);
}

TEST_F(Program, ADryRunListsCandidatesAndWritesNothing) {
  const Json json = AsJson({"sweep", "--dry-run", kDecode, "--kv-dtype=bf16",
                            "--set", "block_n=32,96"});
  std::set<int> sizes;
  for (const Json& candidate : json.at("candidates")) {
    EXPECT_EQ(candidate.at("family"), "flash");
    sizes.insert(candidate.at("config").at("block_n").get<int>());
  }
  EXPECT_EQ(sizes, (std::set{32, 96}));
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST_F(Program, SweepWritesResultsAndAHeaderThatExportRepeats) {
  const Json json = AsJson({"sweep", kPrefill, kDecode, "--kv-dtype=bf16,f32",
                            "--budget=1.5", "-o", "new/mine.jsonl"});
  Strings order;
  for (const Json& winner : json.at("winners")) {
    const std::string dtype = winner.at("kv_dtype");
    order.push_back(winner.at("name").get<std::string>() + " " + dtype);
    EXPECT_EQ(winner.at("backend"), "cpu");
    EXPECT_TRUE(winner.at("family").is_string());
    EXPECT_TRUE(winner.at("config").contains("target"));
    EXPECT_LE(winner.at("error"), dtype == "f32" ? 2e-5 : 8e-3);
    for (const char* key : {"time_ms", "default_time_ms", "error", "candidates",
                            "limit_fraction"}) {
      EXPECT_GT(winner.at(key).get<double>(), 0) << key;
    }
  }
  EXPECT_EQ(order, (Strings{"prefill bf16", "prefill f32", "decode bf16",
                            "decode f32"}));

  const std::string header = Contents(folder / "new/mine.h");
  EXPECT_TRUE(Mentions(header, R"("prefill")"));
  Succeed({"export", "new/mine.jsonl", "-o", "again.h"});
  EXPECT_TRUE(Contents(folder / "again.h") == header);
  EXPECT_TRUE(Succeed({"export", "new/mine.jsonl"}) == header);
}

TEST_F(Program, SweepPrintsATableAndKeepsItsProgressApart) {
  const Output output = Run({"sweep", kPrefill, "--set=kv_dtype=f32",
                             "--set=family=three_pass", "--budget=0.1"});
  EXPECT_EQ(output.status, 0) << output.err;
  for (const char* word : {"prefill", "three_pass", "vs default", "of limit"}) {
    EXPECT_TRUE(Mentions(output.out, word));
  }
  EXPECT_FALSE(Mentions(output.out, "bf16  "));
  EXPECT_TRUE(Mentions(output.err, " left"));
  const Path machine = *fs::directory_iterator(folder / "results");
  EXPECT_TRUE(fs::exists(machine / "tuned.jsonl"));
  EXPECT_TRUE(fs::exists(machine / "tuned.h"));
}

TEST_F(Program, TheSameSweepAgainReusesItsWinnersUnlessFresh) {
  Strings command = {"sweep",        kPrefill, "--kv-dtype=f32",
                     "--budget=0.7", "-o",     "r.jsonl"};
  const Json first = AsJson(command).at("winners").at(0);
  const Json again = AsJson(command);
  EXPECT_EQ(again.at("reused_trials"), first.at("candidates"));
  for (const char* key : {"config", "time_ms", "interval_ms", "ties"}) {
    EXPECT_EQ(again.at("winners").at(0).at(key), first.at(key)) << key;
  }
  command.emplace_back("--fresh");
  EXPECT_EQ(AsJson(command).at("reused_trials"), 0);
}

TEST_F(Program, ShardsSplitTheWorkloadsAndExportInAnyOrder) {
  const auto names = [&](const std::string& shard) {
    const Json json =
        AsJson({"sweep", kPrefill, kDecode, "--budget=0.1", "--shard", shard,
                "-o", shard.substr(0, 1) + ".jsonl"});
    Strings all;
    for (const Json& winner : json.at("winners"))
      all.push_back(winner.at("name"));
    return all;
  };
  EXPECT_EQ(names("1/3"), (Strings{"prefill", "prefill"}));
  EXPECT_EQ(names("2/3"), (Strings{"decode", "decode"}));
  EXPECT_EQ(names("3/3"), Strings());
  EXPECT_EQ(names("0/3"), Strings());
  const std::string header =
      Succeed({"export", "1.jsonl", "2.jsonl", "3.jsonl"});
  EXPECT_TRUE(Mentions(header, R"("prefill")"));
  EXPECT_TRUE(Mentions(header, R"("decode")"));
  EXPECT_TRUE(Succeed({"export", "3.jsonl", "2.jsonl", "1.jsonl"}) == header);
}

TEST_F(Program, ExportCheckFindsAStaleHeader) {
  Succeed({"sweep", kPrefill, "--budget=0.1", "-o", "r.jsonl"});
  Succeed({"export", "--check", "r.h"});
  Succeed({"export", "--check", "r.h", "r.jsonl"});
  for (const auto& [key, cause] :
       {std::pair{R"("kernel_hash":")", "other kernel sources"},
        {R"("compiler":")", "a compiler other than"}}) {
    std::string text = Contents(folder / "r.jsonl");
    folder.Write("old.jsonl",
                 text.insert(text.find(key) + std::strlen(key), "old "));
    Succeed({"export", "old.jsonl", "-o", "old.h"});
    const Output output = Run({"export", "--check", "old.h"});
    EXPECT_EQ(output.status, 1);
    EXPECT_TRUE(Mentions(output.err, cause));
  }
  EXPECT_EQ(Run({"export", "--check", "r.h", "old.jsonl"}).status, 1);
  ExpectBadUsage({"export", "--check", "r.jsonl"}, "not generated by Attune");
  ExpectBadUsage({"export"}, "needs results files");
}

TEST_F(Program, ASweepOnOwnTensorsReportsTheirError) {
  // One key, whose value is exact in f16, and rounds from 257 to 256 in bf16.
  folder.Write("mine/case.json", R"({"mask": "causal", "atol": 0, "rtol": 0})");
  for (const char* name : {"q", "k", "v", "out"}) {
    folder.Write(Path("mine") / (name + std::string(".npy")),
                 Npy("1, 1, 1, 2", {257, 0}));
  }
  const Json json =
      AsJson({"sweep", "--case=mine", "--kv-dtype=bf16,f16", "--max-error=1e-3",
              "--budget=0.1", "--cache=plain", "-o", "r.jsonl"});
  EXPECT_EQ(json.at("winners").at(0).at("name"), "mine");
  EXPECT_NEAR(json.at("winners").at(0).at("error"), 1.0 / 257, 1e-6);
  EXPECT_EQ(json.at("winners").at(1).at("error"), 0);
  EXPECT_EQ(json.at("recommended").at(0).at("kv_dtype"), "f16");
}

TEST_F(Program, VerifyGivesOneForAMismatch) {
  WriteMeanCase(folder, "cases/right");
  EXPECT_TRUE(Mentions(Succeed({"verify", "cases", "--kv-dtype", "f32,bf16"}),
                       "2 passed, 0 failed"));

  folder.Write(WriteMeanCase(folder, "cases/wrong") / "out.npy",
               Npy("1, 1, 2, 2", {2, 4, 4, 9}));
  const Output text = Run({"verify", "cases"});
  EXPECT_EQ(text.status, 1);
  EXPECT_TRUE(Mentions(text.out, "got 8, want 9"));
  const Output output = Run({"verify", "cases", "--json"});
  EXPECT_EQ(output.status, 1);
  const Json json = Json::parse(output.out);
  EXPECT_EQ(json.at("passed"), 1);
  EXPECT_EQ(json.at("failed"), 1);
  EXPECT_EQ(json.at("cases").at(1).at("path"), "cases/wrong");
}

TEST_F(Program, ABadWorkloadGetsOneLine) {
  for (const char* command : {"list", "sweep"}) {
    const auto expect = [&](const char* flag, const char* cause) {
      ExpectBadUsage({command, flag}, cause);
    };
    expect("--workload=heads=8,head_dim=64,q_len=1,colour=red", "colour");
    expect("--workload=heads=8,head_dim=0,q_len=1", "head_dim");
    expect("--workload=heads=8,kv_heads=3,head_dim=64,q_len=1", "divisible");
    expect("--workload=heads=8\nhead_dim=64,q_len=1", "head_dim");
    expect("--workloads=absent.txt", "absent.txt");
    expect("--model=gpt9", "gpt9");
    expect("--suite=slow", "slow");
  }
  ExpectBadUsage(
      {"sweep", "--workload=batch=60000,heads=1000,head_dim=512,kv_len=9000k"},
      "memory");
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST_F(Program, ABadFlagGetsOneLine) {
  const std::vector<std::pair<const char*, const char*>> bad = {
      {"--set=unroll=4", "unroll"},
      {"--set=block_n=17", "block_n=17"},
      {"--set=vtile=0", "vtile=0"},
      {"--set=target=Z80", "Z80"},
      {"--kv-dtype=fp4", "fp4"},
      {"--budget=0", "--budget"},
      {"--budget=nan", "--budget"},
      {"--threads=0", "--threads"},
      {"--strategy=luck", "luck"},
      {"--backend=tpu", "tpu"},
      {"--shard=3/2", "--shard"},
      {"--shard=1", "--shard"},
      {"--max-error=0", "--max-error"},
      {"--trial-timeout=-1", "--trial-timeout"},
      {"--output=tuned.h", "header"},
      {"--frobnicate", "--frobnicate"}};
  for (const auto& [flag, cause] : bad) {
    ExpectBadUsage({"sweep", kDecode, flag}, cause);
  }
  ExpectBadUsage({}, "name a command");
  ExpectBadUsage({"swep"}, "swep");
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST_F(Program, ABadPathGetsOneLineAndNoFileIsHarmed) {
  folder.Write("notes", "Keep me\n");
  folder.Write("mine.h", "// Keep me\n");
  fs::create_directory(folder / "empty");
  ExpectBadUsage({"sweep", kDecode, "-o", "notes/a.jsonl"}, "notes/a.jsonl");
  ExpectBadUsage({"sweep", kDecode, "-o", "empty"}, "Is a directory");
  ExpectBadUsage({"sweep", kDecode, "-o", "notes"}, "no Attune results");
  ExpectBadUsage({"sweep", kDecode, "-o", "mine.jsonl"}, "mine.h");
  ExpectBadUsage({"export", "absent.jsonl"}, "absent.jsonl");
  ExpectBadUsage({"export", "notes"}, "no Attune results");
  ExpectBadUsage({"verify", "absent"}, "absent");
  ExpectBadUsage({"verify", "empty"}, "no case.json");
  EXPECT_EQ(Contents(folder / "notes"), "Keep me\n");
  EXPECT_EQ(Contents(folder / "mine.h"), "// Keep me\n");
  EXPECT_FALSE(fs::exists(folder / "mine.jsonl"));
}

}  // namespace
}  // namespace attune::tuner::test
