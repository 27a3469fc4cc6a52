#include "tuner/models/model.h"

#include <algorithm>

#include "tuner/errors.h"
#include "tuner/workload_spec.h"

namespace attune::tuner {
namespace {

std::string Short(int tokens) {
  return tokens % 1024 == 0 ? fmt::format("{}k", tokens / 1024)
                            : fmt::to_string(tokens);
}

// With more ranks than KV heads, each holds a copy of one.
Model ShareOfOneRank(Model model, int ranks) {
  if (model.heads % ranks != 0 ||
      (model.kv_heads % ranks != 0 && ranks % model.kv_heads != 0)) {
    throw InputError(
        "{}'s {} heads on {} KV heads cannot be shared evenly by {} ranks",
        model.name, model.heads, model.kv_heads, ranks);
  }
  model.heads /= ranks;
  model.kv_heads = std::max(model.kv_heads / ranks, 1);
  if (ranks > 1) model.name += fmt::format("-tp{}", ranks);
  return model;
}

}  // namespace

Workload WorkloadOf(const Model& model, std::string_view suffix,
                    std::string_view rest) {
  Workload workload = ParseWorkload(
      fmt::format("heads={},kv_heads={},head_dim={},softcap={},{}", model.heads,
                  model.kv_heads, model.head_dim, model.softcap, rest));
  workload.name = fmt::format("{}-{}", model.name, suffix);
  workload.sinks = model.sinks;
  workload.scale = model.scale;
  return workload;
}

Workload VisionWorkload(std::string_view name, int tokens) {
  Workload workload = ParseWorkload(
      fmt::format("heads=16,head_dim=72,mask=none,q_len={}", tokens));
  workload.name = name;
  return workload;
}

std::vector<Workload> WorkloadsOf(Model model, const Serving& serving) {
  model = ShareOfOneRank(model, serving.ranks);
  if (serving.batch > 1) model.name += fmt::format("-batch{}", serving.batch);
  const int context = serving.context.value_or(model.context);
  std::vector<Workload> workloads;
  const auto add_layer = [&](std::string_view kind, int window) {
    const auto add = [&](std::string_view phase, int q_len, int kv_len) {
      workloads.push_back(WorkloadOf(
          model, fmt::format("{}{}-{}", kind, phase, Short(kv_len)),
          fmt::format("q_len={},kv_len={},window={}", q_len, kv_len, window)));
    };
    add("prefill", std::min(1024, context), std::min(1024, context));
    if (context > 128) add("chunk-128-on", 128, context);
    if (context > 4) add("verify-4-on", 4, context);
    add("decode", 1, context);
  };
  if (model.has_global_layers) add_layer("", 0);
  if (model.window != 0) add_layer("local-", model.window);
  if (model.image_tokens != 0) {
    workloads.push_back(
        VisionWorkload(model.name + "-vision", model.image_tokens));
    // The image and a short question see each other in full.
    workloads.push_back(WorkloadOf(
        model, "image-prompt",
        fmt::format("q_len={0},prefix={0}", model.image_tokens + 32)));
  }
  for (Workload& workload : workloads) {
    workload.sequences = std::vector(serving.batch, workload.sequences.front());
  }
  return workloads;
}

}  // namespace attune::tuner
