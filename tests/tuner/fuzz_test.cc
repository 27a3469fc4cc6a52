// Damages good input at random. A parser may take or refuse it, but nothing
// else. ATTUNE_FUZZ_RUNS sets the runs of each.

#include <array>
#include <cstdlib>
#include <random>

#include "tests/tuner/case_folder.h"
#include "tuner/errors.h"
#include "tuner/header.h"
#include "tuner/models/hugging_face.h"
#include "tuner/peer_times.h"
#include "tuner/replay/t4.h"
#include "tuner/selection.h"
#include "tuner/verify/case.h"
#include "tuner/workload_spec.h"
#include "tuner/workloads_file.h"

namespace attune::tuner::test {
namespace {

constexpr std::array kWords = {"0",
                               "-1",
                               "1e308",
                               "0.5",
                               "2147483647",
                               "4294967297",
                               "18446744073709551616",
                               "16384k",
                               "null",
                               "true",
                               "[]",
                               "{}",
                               "[[1]]",
                               "\"\"",
                               "\"",
                               ",",
                               ":",
                               "=",
                               "\n",
                               "#",
                               "\xFF",
                               "nan"};

std::string Damaged(std::string text, std::mt19937& random) {
  for (unsigned edits = 1 + random() % 3; edits > 0 && !text.empty(); --edits) {
    const size_t place = random() % text.size();
    const char* word = kWords.at(random() % kWords.size());
    const size_t digit = text.find_first_of("0123456789", place);
    switch (random() % 8) {
      case 0:
        text[place] = static_cast<char>(random());
        break;
      case 1:
        text.erase(place, random() % 2 == 0 ? random() % 9 : text.size());
        break;
      case 2:
        text.insert(place, text.substr(random() % text.size(), random() % 40));
        break;
      case 3:
        text.insert(place, word);
        break;
      default:  // Other numbers get past the syntax.
        if (digit == std::string::npos) break;
        text.replace(
            digit, text.find_first_not_of("0123456789.", digit) - digit, word);
    }
  }
  return text;
}

class Fuzz : public testing::Test {
 protected:
  void Run(const Path& name, const std::string& good,
           const std::function<void(const Path&)>& read) const {
    read(folder.Write(name, good));
    const char* const wanted = std::getenv("ATTUNE_FUZZ_RUNS");
    const int runs = wanted ? ParseNumber<int>(wanted).value_or(0) : 1000;
    int refused = 0;
    for (int seed = 0; seed < runs; ++seed) {
      std::mt19937 random(seed);
      const std::string text = Damaged(good, random);
      try {
        read(folder.Write(name, text));
      } catch (const InputError&) {
        ++refused;
      } catch (const std::exception& error) {
        FAIL() << error.what() << " on " << text;
      }
    }
    EXPECT_GT(refused, 0);
    EXPECT_LT(refused, runs);
  }

  const TempFolder folder;
};

void ExpectUsable(const Workload& workload) {
  const std::string spec = FormatWorkload(workload);
  EXPECT_NO_THROW(EXPECT_EQ(FormatWorkload(ParseWorkload(spec)), spec));
  EXPECT_GE(WorkOf(Job{workload}).flops, 0) << spec;
}

TEST_F(Fuzz, Workloads) {
  Run("list",
      "name=a,batch=2,heads=8,kv_heads=4,head_dim=64,q_len=1:7,kv_len=4k,"
      "window=9,prefix=3,scale=0.1 # Why\n"
      "op=layer,model_dim=8,heads=2,head_dim=8,q_len=3,rope_base=10,page_size="
      "16\nop=matmul,rows=4,columns=5,tokens=6",
      [](const Path& path) {
        std::ranges::for_each(ReadWorkloads(path), ExpectUsable);
      });
}

TEST_F(Fuzz, ModelConfigs) {
  Run("config.json",
      R"({"model_type": "gemma3", "architectures": [1], "text_config": {"num_attention_heads": 8,
      "num_key_value_heads": 2, "head_dim": 64, "sliding_window": 9, "sliding_window_pattern": 3, "num_hidden_layers": 4,
      "query_pre_attn_scalar": 5, "attn_logit_softcapping": 6, "max_position_embeddings": 700}})",
      [](const Path& path) {
        std::ranges::for_each(WorkloadsOf(ReadModelConfig(path)), ExpectUsable);
      });
}

TEST_F(Fuzz, CaseFolders) {
  const auto read = [](const Path& path) {
    ReadCase(path.parent_path(), CacheKind::kContiguous);
  };
  WriteMeanCase(folder, "case");
  Run("case/case.json",
      R"({"mask": "none", "atol": 1, "rtol": 0, "window": 2, "kv_len": [2], "q_start": 0, "scale": 1})",
      read);
  WriteMeanCase(folder, "case");
  Run("case/bias.npy",
      NpyBytes("<f4", "1, 1, 2, 1", "abcdefgh", /*fortran_order=*/true), read);
}

TEST_F(Fuzz, Results) {
  Run("results.jsonl", Contents(Path(RELEASED_DIR) / "format-1.jsonl"),
      [](const Path& path) {
        const std::vector<RunResults> runs = ReadResults(path);
        for (const RunResults& results : runs) {
          for (const Winner& winner : results.winners)
            ExpectUsable(winner.job.workload);
        }
        RenderHeader(runs, /*max_error=*/0.1);
      });
}

TEST_F(Fuzz, SpacesAndPeers) {
  Run("space.json",
      R"({"results": [{"configuration": {"a": 1, "b": [2, 3]}, "invalidity": "correct", "correctness": 1,
      "objectives": ["time"], "measurements": [{"name": "time", "value": [4, 5]}], "times": {"runtimes": [6]}}]})",
      ReadT4);
  Run("a.peers.jsonl",
      R"({"device": "d", "threads": 2, "workload": "w", "kv_dtype": "f32", "peer": "p", "time_ms": 1})",
      ReadPeerTimes);
}

TEST(SizeLimits, RefuseAFileBeforeItTakesMemory) {
  const TempFolder folder;
  const Path huge = folder.Write("huge", "{");
  std::filesystem::resize_file(huge, 5ULL << 30);
  EXPECT_TRUE(IsRefused([&] { ReadResults(huge); }, "larger than 4096 MiB"));
  EXPECT_TRUE(IsRefused([&] { ReadT4(huge); }, "larger than 1024 MiB"));
  EXPECT_TRUE(
      IsRefused([] { ReadResults("/dev/zero"); }, "longer than 16 MiB"));
  EXPECT_TRUE(IsRefused(
      [&] {
        ReadResults(
            folder.Write("deep", R"({"type":)" + std::string(1 << 20, '[')));
      },
      "deep:1: it is nested"));
  std::string batches;
  for (int i = 0; i < 100; ++i)
    batches += "batch=64k,heads=1,head_dim=1,q_len=1\n";
  EXPECT_TRUE(IsRefused([&] { ReadWorkloads(folder.Write("list", batches)); },
                        "list:65: a file holds at most"));
  EXPECT_TRUE(IsRefused(
      [&] {
        ReadNpy(folder.Write("a.npy", "\x93NUMPY\x02\x01\xFF\xFF\xFF\x7F"));
      },
      "header claims"));
  std::string results = Contents(Path(RELEASED_DIR) / "format-1.jsonl");
  results.insert(results.find(R"("time_ms":)") + 10, "-");
  EXPECT_TRUE(IsRefused([&] { ReadResults(folder.Write("lying", results)); },
                        "nothing takes -"));
}

TEST(SizeLimits, TheWorkOfTheLargestWorkloadIsKnownAtOnce) {
  const Work work =
      WorkOf(Job{ParseWorkload("batch=64k,heads=1,head_dim=1,q_len=16384k")});
  EXPECT_DOUBLE_EQ(work.flops, 4 * 0x1p16 * (0x1p24 * (0x1p24 + 1) / 2));
}

}  // namespace
}  // namespace attune::tuner::test
