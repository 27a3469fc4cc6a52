#include "tuner/presets.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "tuner/spelling.h"
#include "tuner/text.h"
#include "tuner/workload_spec.h"

namespace attune::tuner {
namespace {

Model Gemma2(Model model) {
  model.window = 4096;
  model.softcap = 50;
  return model;
}

Model Scaled(int query_scalar, Model model) {
  model.scale = 1 / std::sqrt(query_scalar);
  return model;
}

Model AllLocal(int context_k, Model model) {
  model.has_global_layers = false;
  model.context = 1024 * context_k;
  return model;
}

Model WithImage(int image_tokens, Model model) {
  model.image_tokens = image_tokens;
  model.context = 2048;
  return model;
}

Model WithSinks(Model model) {
  model.sinks = true;
  return model;
}

const auto& Models() {
  static const std::array kModels = {
      Model{"gemma-2b", 8, 1, 256},
      Model{"gemma-7b", 16, 16, 256},
      Gemma2({"gemma2-2b", 8, 4, 256}),
      Gemma2({"gemma2-9b", 16, 8, 256}),
      Scaled(144, Gemma2({"gemma2-27b", 32, 16, 128})),
      Model{"gemma3-1b", 4, 1, 256, /*window=*/512},
      Model{"gemma3-4b", 8, 4, 256, /*window=*/1024},
      Model{"gemma3-12b", 16, 8, 256, /*window=*/1024},
      Scaled(168, {"gemma3-27b", 32, 16, 128, /*window=*/1024}),
      WithSinks({"gpt-oss", 64, 8, 64, /*window=*/128}),
      WithImage(256, {"paligemma-3b", 8, 1, 256}),
      WithImage(1024, {"paligemma-3b-448", 8, 1, 256}),
      Model{"llama3-1b", 32, 8, 64},
      Model{"llama3-3b", 24, 8, 128},
      Model{"llama3-8b", 32, 8, 128},
      Model{"llama3-70b", 64, 8, 128},
      AllLocal(/*context_k=*/8, {"mistral-7b", 32, 8, 128, /*window=*/4096}),
      Model{"qwen2.5-0.5b", 14, 2, 64},
      Model{"qwen2.5-7b", 28, 4, 128},
      Model{"qwen3-8b", 32, 8, 128},
      AllLocal(/*context_k=*/4, {"phi3-mini", 32, 32, 96, /*window=*/2047}),
  };
  return kModels;
}

Workload Make(std::string_view model, std::string_view suffix,
              std::string_view rest) {
  return WorkloadOf(FindModel(model), suffix, rest);
}

std::vector<Workload> Quick() {
  return {Make("llama3-1b", "prefill-512", "q_len=512"),
          Make("llama3-8b", "prefill-512", "q_len=512"),
          Make("gemma2-2b", "prefill-512", "q_len=512"),
          Make("llama3-8b", "verify-4-on-4k", "q_len=4,kv_len=4k"),
          Make("llama3-8b", "decode-4k", "kv_len=4k"),
          Make("gemma2-2b", "decode-4k", "kv_len=4k")};
}

std::vector<Workload> Scoreboard() {
  return {Make("gemma2-2b", "prefill-1k", "q_len=1k"),
          Make("gemma3-4b", "local-4k", "q_len=4k,window=1k"),
          Make("llama3-8b", "prefill-2k", "q_len=2k"),
          Make("llama3-1b", "prefill-512", "q_len=512"),
          Make("llama3-8b", "chunk-128-on-8k", "q_len=128,kv_len=8k"),
          VisionWorkload("siglip-1k", 1024),
          Make("llama3-8b", "verify-4-on-8k", "q_len=4,kv_len=8k"),
          Make("llama3-8b", "decode-8k", "kv_len=8k"),
          Make("gemma2-2b", "decode-4k", "kv_len=4k"),
          Make("gemma3-1b", "decode-32k", "kv_len=32k"),
          Make("qwen2.5-7b", "decode-256", "kv_len=256")};
}

// Gemma 2 2B's attention layer, and the products of its MLP.
std::vector<Workload> LayerSuite() {
  constexpr std::string_view kMlp = "rows=9216,columns=2304";
  return {
      Make("gemma2-2b", "layer-prefill-1k", "op=layer,model_dim=2304,q_len=1k"),
      Make("gemma2-2b", "layer-decode-4k", "op=layer,model_dim=2304,kv_len=4k"),
      ParseWorkload("name=gemma2-2b-down,op=matvec,rows=2304,columns=9216"),
      ParseWorkload(
          fmt::format("name=gemma2-2b-gate-up,op=two_matvec,gelu=1,{}", kMlp)),
      ParseWorkload(
          fmt::format("name=gemma2-2b-up-256,op=matmul,tokens=256,{}", kMlp))};
}

std::vector<Workload> GpuQuick() {
  return {Make("llama3-8b", "prefill-4k", "q_len=4k"),
          Make("gemma2-9b", "prefill-4k", "q_len=4k"),
          Make("llama3-8b", "decode-8k", "kv_len=8k"),
          Make("llama3-8b", "decode-16x4k", "batch=16,kv_len=4k")};
}

std::vector<Workload> GpuScoreboard() {
  std::vector<Workload> workloads;
  for (const int dim : {64, 128, 256}) {
    for (const std::string_view mask : {"none", "causal"}) {
      workloads.push_back(ParseWorkload(fmt::format(
          "name=dim{}-{}-16k,heads={},head_dim={},mask={},q_len=16k", dim,
          mask == "none" ? "full" : mask, 2048 / dim, dim, mask)));
    }
  }
  workloads.push_back(Make("gemma2-9b", "local-16k", "q_len=16k,window=4k"));
  workloads.push_back(Make("gemma3-27b", "local-16k", "q_len=16k,window=1k"));
  workloads.push_back(Make("llama3-8b", "paged-decode-64x2k",
                           "batch=64,kv_len=2k,cache=paged"));
  for (const int batch : {1, 8, 64}) {
    for (const int keys_k : {2, 32}) {
      workloads.push_back(
          Make("llama3-8b", fmt::format("decode-{}x{}k", batch, keys_k),
               fmt::format("batch={},kv_len={}k", batch, keys_k)));
    }
  }
  return workloads;
}

}  // namespace

std::vector<std::string_view> ModelNames() {
  std::vector<std::string_view> names(Models().size());
  std::ranges::transform(Models(), names.begin(), &Model::name);
  return names;
}

std::vector<std::string_view> SuiteNames() {
  return {kQuickSuite, "scoreboard", "layer"};
}

const Model& FindModel(std::string_view name) {
  const auto* model = std::ranges::find(Models(), Lower(name), &Model::name);
  if (model != Models().end()) return *model;
  throw Unknown("model", name, "models", ModelNames());
}

std::vector<Workload> SuiteWorkloads(std::string_view name,
                                     std::string_view backend) {
  const bool gpu = backend == "cuda";
  if (Lower(name) == kQuickSuite) return gpu ? GpuQuick() : Quick();
  if (Lower(name) == "scoreboard") return gpu ? GpuScoreboard() : Scoreboard();
  if (Lower(name) == "layer") return LayerSuite();
  throw Unknown("suite", name, "suites", SuiteNames());
}

}  // namespace attune::tuner
