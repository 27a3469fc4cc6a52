// A model's attention, and the workloads that an engine gives it.

#ifndef ATTUNE_TUNER_MODELS_MODEL_H_
#define ATTUNE_TUNER_MODELS_MODEL_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tuner/workload.h"

namespace attune::tuner {

struct Model {
  std::string name;
  int heads = 0;
  int kv_heads = 0;
  int head_dim = 0;
  int window = 0;  // Of the local layers, if it has any.
  bool has_global_layers = true;
  double softcap = 0;
  double scale = 0;
  int context = 8192;    // The long workloads' keys.
  int image_tokens = 0;  // From a SigLIP encoder, at the start of the prompt.
  bool sinks = false;
};

// How the model is served.
struct Serving {
  friend bool operator==(const Serving&, const Serving&) = default;

  std::optional<int> context = std::nullopt;
  int batch = 1;
  int ranks = 1;  // That share the heads.
};

// Named "MODEL-suffix". `rest` is a spec's lengths, window and so on.
Workload WorkloadOf(const Model& model, std::string_view suffix,
                    std::string_view rest);

// A SigLIP encoder's attention.
Workload VisionWorkload(std::string_view name, int tokens);

// Prefill, a chunk, draft verification and decode, for each kind of layer.
std::vector<Workload> WorkloadsOf(Model model, const Serving& serving = {});

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_MODELS_MODEL_H_
