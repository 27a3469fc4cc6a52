// Workload specs, files of them, and the presets.

#include <array>
#include <set>
#include <utility>

#include "gtest/gtest.h"
#include "tests/tuner/support.h"
#include "tuner/presets.h"
#include "tuner/selection.h"
#include "tuner/workload_spec.h"
#include "tuner/workloads_file.h"

namespace attune::tuner::test {
namespace {

using Strings = std::vector<std::string>;

Strings NamesOf(const std::vector<Workload>& workloads) {
  Strings names;
  for (const Workload& workload : workloads) names.push_back(workload.name);
  return names;
}

std::vector<Workload> ModelWorkloads(std::string_view name) {
  return WorkloadsOf(FindModel(name));
}

std::string Canonical(std::string_view spec) {
  return FormatWorkload(ParseWorkload(spec));
}

TEST(Spec, ReadsEveryKey) {
  const Workload w = ParseWorkload(
      "name=Mine,batch=2,heads=8,kv_heads=4,head_dim=192,v_dim=128,q_len=1:7,"
      "kv_len=900:8k,mask=none,window=1K,prefix=5,scale=0.25,softcap=50,"
      "sinks=1,alibi=true,cache=contiguous,op=attention");
  EXPECT_EQ(w.name, "Mine");
  EXPECT_EQ((std::array{w.heads, w.kv_heads, w.head_dim, w.v_dim, w.window}),
            (std::array{8, 4, 192, 128, 1024}));
  EXPECT_EQ(w.mask, Mask::kNone);
  EXPECT_EQ(w.scale, 0.25);
  EXPECT_EQ(w.softcap, 50);
  EXPECT_TRUE(w.sinks && w.alibi);
  ASSERT_EQ(w.sequences.size(), 2U);
  const auto lengths = [](const Sequence& s) {
    return std::array{s.q_len, s.kv_len, s.prefix};
  };
  EXPECT_EQ(lengths(w.sequences[0]), (std::array{1, 900, 5}));
  EXPECT_EQ(lengths(w.sequences[1]), (std::array{7, 8192, 5}));
}

TEST(Spec, FillsInWhatIsLeftOut) {
  EXPECT_EQ(Canonical("heads=8,head_dim=64,q_len=9"),
            "heads=8,kv_heads=8,head_dim=64,q_len=9,kv_len=9");
  EXPECT_EQ(Canonical("heads=8,head_dim=64,kv_len=3:4"),
            "batch=2,heads=8,kv_heads=8,head_dim=64,q_len=1,kv_len=3:4");
  EXPECT_EQ(ParseWorkload("heads=8,kv_heads=2,head_dim=64,kv_len=9").name,
            "h8-kv2-d64-1-on-9");
}

TEST(Spec, IgnoresSpacesCaseAndSpareCommas) {
  EXPECT_EQ(
      Canonical(" Heads = 8 ,\tHEAD_DIM=64,, kv_len = 3 : 2K, mask=None,"),
      "batch=2,heads=8,kv_heads=8,head_dim=64,q_len=1,kv_len=3:2048,"
      "mask=none");
}

TEST(Spec, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, const char*>> bad = {
      {"colour=red", R"(unknown workload key "colour")"},
      {"causal", "expected key=value"},
      {"heads=8", "heads is given twice"},
      {"kv_heads=3", "divisible by kv_heads"},
      {"kv_heads=0", "kv_heads must be"},
      {"v_dim=577", "v_dim must be"},
      {"q_len=0", "q_len must be"},
      {"q_len=-1", "q_len must be"},
      {"q_len=1.5", "q_len must be"},
      {"q_len=", "q_len must be"},
      {"q_len=k", "q_len must be"},
      {"q_len=4194305k", "q_len must be"},
      {"q_len=99999999999", "q_len must be"},
      {"batch=3,q_len=1:2", "q_len lists 2 lengths"},
      {"mask=upper", "mask must be causal or none"},
      {"scale=0", "scale must be"},
      {"scale=nan", "scale must be"},
      {"softcap=inf", "softcap must be"},
      {"softcap=-1", "softcap must be"},
      {"sinks=2", "sinks must be"},
      {"cache=tree", "cache must be"},
      {"cache=ring", "needs a window"},
      {"cache=plain,page_size=16", "paged"},
      {"cache=contiguous,page_size=16", "paged"},
      {"name=a\x1b[2J", "control character"}};
  for (const auto& [field, cause] : bad) {
    const std::string spec = "heads=8,head_dim=64,kv_len=9," + field;
    EXPECT_TRUE(IsRefused([&] { ParseWorkload(spec); }, cause)) << spec;
  }
  EXPECT_TRUE(IsRefused([] { ParseWorkload(""); }, "needs heads"));
  EXPECT_TRUE(IsRefused([] { ParseWorkload("heads=1,head_dim=1"); }, "kv_len"));
}

TEST(WorkloadsFile, ReadsWhatEditorsSave) {
  const TempFolder folder;
  const std::vector<Workload> workloads = ReadWorkloads(
      folder.Write("list.txt",
                   "\xEF\xBB\xBFname=a,heads=2,head_dim=8,kv_len=8k\r\n"
                   "\r\n"
                   "  # A comment, with key=value\r\n"
                   "  name=layer#3, heads=2, head_dim=8, q_len=5  # Why\r"
                   "name=\xC3\xA9 c,heads=2,head_dim=8,q_len=6"));
  ASSERT_EQ(NamesOf(workloads), (Strings{"a", "layer#3", "\xC3\xA9 c"}));
  EXPECT_EQ(workloads[0].sequences[0].kv_len, 8192);
  EXPECT_EQ(workloads[1].sequences[0].q_len, 5);
  EXPECT_EQ(workloads[2].sequences[0].q_len, 6);
}

TEST(WorkloadsFile, NamesTheLineOrTheFileThatIsWrong) {
  const TempFolder folder;
  const auto refused = [](const Path& path, std::string_view cause) {
    return IsRefused([&] { ReadWorkloads(path); }, cause);
  };
  EXPECT_TRUE(refused(folder.Write("a", "#\n\nheads=0,head_dim=8,q_len=1\n"),
                      "a:3: heads must be"));
  EXPECT_TRUE(refused(folder.Write("b", "# Nothing\n"), "b has no workload"));
  EXPECT_TRUE(refused(folder.Write("c", {"\xFF\xFEh\0e\0", 6}), "not UTF-8"));
  EXPECT_TRUE(refused(folder / "d", "No such file"));
  EXPECT_TRUE(refused(folder.path(), "Is a directory"));
}

TEST(Presets, TheScoreboardIsThePublishedTable) {
  const std::vector<std::pair<const char*, const char*>> table = {
      {"gemma2-2b-prefill-1k",
       "heads=8,kv_heads=4,head_dim=256,q_len=1024,kv_len=1024,softcap=50"},
      {"gemma3-4b-local-4k",
       "heads=8,kv_heads=4,head_dim=256,q_len=4096,kv_len=4096,window=1024"},
      {"llama3-8b-prefill-2k",
       "heads=32,kv_heads=8,head_dim=128,q_len=2048,kv_len=2048"},
      {"llama3-1b-prefill-512",
       "heads=32,kv_heads=8,head_dim=64,q_len=512,kv_len=512"},
      {"llama3-8b-chunk-128-on-8k",
       "heads=32,kv_heads=8,head_dim=128,q_len=128,kv_len=8192"},
      {"siglip-1k",
       "heads=16,kv_heads=16,head_dim=72,q_len=1024,kv_len=1024,mask=none"},
      {"llama3-8b-verify-4-on-8k",
       "heads=32,kv_heads=8,head_dim=128,q_len=4,kv_len=8192"},
      {"llama3-8b-decode-8k",
       "heads=32,kv_heads=8,head_dim=128,q_len=1,kv_len=8192"},
      {"gemma2-2b-decode-4k",
       "heads=8,kv_heads=4,head_dim=256,q_len=1,kv_len=4096,softcap=50"},
      {"gemma3-1b-decode-32k",
       "heads=4,kv_heads=1,head_dim=256,q_len=1,kv_len=32768"},
      {"qwen2.5-7b-decode-256",
       "heads=28,kv_heads=4,head_dim=128,q_len=1,kv_len=256"}};
  const std::vector<Workload> suite = SuiteWorkloads("scoreboard");
  ASSERT_EQ(suite.size(), table.size());
  for (size_t i = 0; i < table.size(); ++i) {
    EXPECT_EQ(suite[i].name, table[i].first);
    EXPECT_EQ(FormatWorkload(suite[i]), table[i].second);
  }
}

TEST(Presets, EveryModelHasPrefillAndDecodeUnderDistinctNames) {
  std::set<std::string> names;
  for (const std::string_view model : ModelNames()) {
    std::set<bool> is_decode;
    for (const Workload& workload : ModelWorkloads(model)) {
      EXPECT_TRUE(workload.name.starts_with(model));
      EXPECT_TRUE(names.insert(workload.name).second) << workload.name;
      is_decode.insert(workload.sequences[0].q_len == 1);
    }
    EXPECT_EQ(is_decode.size(), 2U) << model;
  }
}

TEST(Presets, ModelsKeepTheirPeculiarities) {
  const auto windows = [](std::string_view model) {
    std::set<int> sizes;
    for (const Workload& w : ModelWorkloads(model)) sizes.insert(w.window);
    return sizes;
  };
  EXPECT_EQ(windows("Gemma2-9B"), (std::set{0, 4096}));
  EXPECT_EQ(windows("gemma3-1b"), (std::set{0, 512}));
  EXPECT_EQ(windows("mistral-7b"), std::set{4096});
  EXPECT_EQ(windows("llama3-8b"), std::set{0});
  EXPECT_DOUBLE_EQ(ModelWorkloads("gemma2-27b")[0].scale, 1.0 / 12);
  EXPECT_GE(ModelWorkloads("paligemma-3b").back().sequences[0].prefix, 256);
}

TEST(Selection, KeepsTheOrderOfTheFlags) {
  using Kind = WorkloadFlag::Kind;
  const TempFolder folder;
  const Path file = folder.Write("list", "name=f,heads=1,head_dim=1,q_len=1");
  const Strings names = NamesOf(
      SelectWorkloads({{Kind::kSpec, "name=s,heads=1,head_dim=1,q_len=1"},
                       {Kind::kSuite, "scoreboard"},
                       {Kind::kFile, file}}));
  ASSERT_EQ(names.size(), 13U);
  EXPECT_EQ(names[0], "s");
  EXPECT_EQ(names[1], "gemma2-2b-prefill-1k");
  EXPECT_EQ(names[12], "f");
}

TEST(Selection, IsTheQuickSuiteByDefault) {
  EXPECT_EQ(NamesOf(SelectWorkloads({})), NamesOf(SuiteWorkloads("quick")));
  EXPECT_TRUE(IsQuickSuite({}));
  EXPECT_FALSE(IsQuickSuite({{WorkloadFlag::Kind::kSuite, "scoreboard"}}));
}

}  // namespace
}  // namespace attune::tuner::test
