// Hugging Face configs, and how models become workloads.

#include "tests/tuner/support.h"
#include "tuner/models/hugging_face.h"
#include "tuner/presets.h"
#include "tuner/selection.h"
#include "tuner/workload_spec.h"

namespace attune::tuner::test {
namespace {

using Strings = std::vector<std::string>;

Model ReadConfig(std::string_view config) {
  return ReadModelConfig(TempFolder().Write("m.json", config));
}

// The decode workload of each kind of layer.
Strings Decodes(const Model& model, const Serving& serving = {}) {
  Strings specs;
  for (const Workload& workload : WorkloadsOf(model, serving)) {
    if (workload.name.contains("decode"))
      specs.push_back(FormatWorkload(workload));
  }
  return specs;
}

TEST(ModelConfig, GivesEachKindOfLayer) {
  const std::string gemma =
      "heads=8,kv_heads=4,head_dim=256,q_len=1,kv_len=8192";
  const std::string small =
      R"("hidden_size": 96, "num_attention_heads": 6, "num_key_value_heads": 2)";
  const std::string plain =
      "heads=6,kv_heads=2,head_dim=16,q_len=1,kv_len=8192";
  const std::vector<std::pair<std::string, Strings>> cases = {
      {R"("model_type": "gemma3", "text_config": {"sliding_window": 1024})",
       {gemma, gemma + ",window=1024"}},
      {R"("model_type": "gemma3_text", "num_hidden_layers": 5)",
       {gemma + ",window=4096"}},
      {R"("model_type": "gemma3_text", "num_hidden_layers": 6, "query_pre_attn_scalar": 64)",
       {gemma + ",scale=0.125", gemma + ",window=4096,scale=0.125"}},
      {R"("model_type": "gemma2")",
       {gemma + ",softcap=50", gemma + ",window=4096,softcap=50"}},
      {R"("model_type": "gemma2", "attn_logit_softcapping": null, "sliding_window": null, "layer_types": null)",
       {gemma}},
      {R"("model_type": "gpt_oss", "layer_types": ["full_attention"])",
       {"heads=64,kv_heads=8,head_dim=64,q_len=1,kv_len=8192,sinks=1"}},
      {R"("model_type": "llama", "hidden_size": 64, "num_attention_heads": 4, "head_dim": null,
          "num_key_value_heads": null, "sliding_window": 9, "max_position_embeddings": 1000)",
       {"heads=4,kv_heads=4,head_dim=16,q_len=1,kv_len=1000"}},
      {R"("model_type": "mistral", )" + small, {plain + ",window=4096"}},
      {R"("model_type": "llava", "vision_config": {"num_attention_heads": 1},
          "text_config": {"model_type": "mistral", "sliding_window": null, )" +
           small + "}",
       {plain}},
      {R"("model_type": "qwen2", "sliding_window": 9, "use_sliding_window": false, "max_window_layers": 1, )" +
           small,
       {plain}},
      {R"("model_type": "qwen2", "sliding_window": 9, "use_sliding_window": true, "max_window_layers": 1, )" +
           small,
       {plain, plain + ",window=9"}},
      {R"("model_type": "qwen2", "use_sliding_window": true, "num_hidden_layers": 28, )" +
           small,
       {plain}},
      {R"("model_type": "granite", "attention_multiplier": 0.5, "max_position_embeddings": 8192, )" +
           small,
       {plain + ",scale=0.5"}}};
  for (const auto& [keys, specs] : cases)
    EXPECT_EQ(Decodes(ReadConfig("{" + keys + "}")), specs) << keys;
}

TEST(ModelConfig, IsReadFromItsFolderAsEditorsSaveIt) {
  const TempFolder folder;
  folder.Write("a,b=c/config.json",
               "\xEF\xBB\xBF\r\n {\r\n\r\n\t\"model_type\" : \"gemma\" }\r\n");
  const std::vector<Workload> workloads =
      SelectWorkloads({{WorkloadFlag::Kind::kModel, folder / "a,b=c/"}});
  ASSERT_EQ(workloads.size(), 4U);
  EXPECT_EQ(workloads[0].name, "a,b=c-prefill-1k");
  EXPECT_EQ(FormatWorkload(workloads[1]),
            "heads=16,kv_heads=16,head_dim=256,q_len=128,kv_len=8192");
}

TEST(ModelConfig, NamesWhatCannotBeMapped) {
  const std::vector<std::pair<std::string, const char*>> bad = {
      {R"({"architectures": ["MambaForCausalLM"], "model_type": "mamba"})",
       R"("mamba" ("MambaForCausalLM"))"},
      {R"({"model_type": "gemma3n", "text_config": {"model_type": "gemma3n_text"}})",
       "gemma3n_text"},
      {R"({"num_attention_heads": 8, "head_dim": 64})", "no model_type"},
      {R"({"model_type": "qwen3", "layer_types": ["linear_attention"]})",
       "linear_attention"},
      {R"({"model_type": "gemma3_text", "use_bidirectional_attention": true})",
       "encoder"},
      {"{\"model_type\": \"llama\",\n\"head_dim\": \"64\"}",
       "m.json:2: head_dim must be a whole number"},
      {"{\"model_type\": \"llama\",\n\n\"num_key_value_heads\": 5}",
       "m.json:3: 5 KV heads"},
      {R"({"model_type": "llama", "hidden_size": 100})", "hidden_size must be"},
      {R"({"model_type": "llama", "num_attention_heads": 4294967328})",
       "from 1 to 1024"},
      {"{\"model_type\": \"llama\",\n}", "line 2"},
      {"[]", "must hold an object"},
      {std::string(100000, '['), "nested more than 64"}};
  for (const auto& [config, cause] : bad)
    EXPECT_TRUE(IsRefused([&] { ReadConfig(config); }, cause));
}

TEST(Serving, ShapesTheWorkloads) {
  const Model& model = FindModel("llama3-8b");
  EXPECT_EQ(
      Decodes(model, {.context = 100000, .batch = 3, .ranks = 4}),
      Strings{"batch=3,heads=8,kv_heads=2,head_dim=128,q_len=1,kv_len=100000"});
  EXPECT_EQ(Decodes(model, {.ranks = 16}),
            Strings{"heads=2,kv_heads=1,head_dim=128,q_len=1,kv_len=8192"});
  for (const Workload& workload : WorkloadsOf(model, {.context = 100})) {
    EXPECT_LE(workload.sequences[0].q_len, 100);
    EXPECT_EQ(workload.sequences[0].kv_len, 100);
  }
  EXPECT_TRUE(
      IsRefused([&] { WorkloadsOf(model, {.ranks = 3}); }, "by 3 ranks"));
  EXPECT_TRUE(
      IsRefused([] { WorkloadsOf(FindModel("qwen2.5-7b"), {.ranks = 7}); },
                "by 7 ranks"));
  EXPECT_TRUE(IsRefused([] { SelectWorkloads({}, "cpu", {}, {.batch = 2}); },
                        "shape a --model"));
}

TEST(Spelling, GetsASuggestionOnlyIfItIsNear) {
  EXPECT_TRUE(
      IsRefused([] { FindModel("lama3-8b"); }, "did you mean llama3-8b?"));
  EXPECT_TRUE(
      IsRefused([] { ParseWorkload("haeds=8"); }, "did you mean heads?"));
  EXPECT_TRUE(
      IsRefused([] { FindModel("bert"); }, R"("bert"; the models are)"));
}

}  // namespace
}  // namespace attune::tuner::test
