#include "tuner/models/hugging_face.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "fmt/ranges.h"
#include "tuner/printable.h"
#include "tuner/settings_file.h"
#include "tuner/spelling.h"

namespace attune::tuner {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLayers = 1 << 16;

// Which layers have the window, unless layer_types says.
enum class Windows {
  kNever,  // The architecture ignores sliding_window.
  kAll,
  kPattern,  // All but every nth.
  kLater,    // Those from max_window_layers on.
};

// With what transformers takes for a key that a config leaves out.
struct Architecture {
  std::string_view type;
  int width, layers, heads;
  int kv_heads;  // Zero means heads.
  int head_dim;  // Zero means width / heads.
  int positions;
  Windows windows = Windows::kNever;
  int window = 0;
  int pattern = 0;
  int query_scalar = 0;  // Zero if it has none.
  double softcap = 0;
};

using enum Windows;
constexpr std::array<Architecture, 15> kArchitectures = {{
    {"gemma", 3072, 28, 16, 16, 256, 8192},
    {"gemma2", 2304, 26, 8, 4, 256, 8192, kPattern, 4096, 2, 256, 50},
    {"gemma3_text", 2304, 26, 8, 4, 256, 131072, kPattern, 4096, 6, 256},
    {"gpt_oss", 2880, 36, 64, 8, 64, 131072, kPattern, 128, 2},
    {"granite", 4096, 32, 32, 0, 0, 2048},
    {"llama", 4096, 32, 32, 0, 0, 2048},
    {"mistral", 4096, 32, 32, 8, 0, 131072, kAll, 4096},
    {"mixtral", 4096, 32, 32, 8, 0, 131072, kAll},
    {"olmo2", 4096, 32, 32, 0, 0, 2048},
    {"phi", 2048, 24, 32, 0, 0, 2048},
    {"phi3", 3072, 32, 32, 0, 0, 4096, kAll},
    {"qwen2", 4096, 32, 32, 32, 0, 32768, kLater, 4096},
    {"qwen3", 4096, 32, 32, 32, 128, 32768, kLater, 4096},
    {"qwen3_moe", 2048, 24, 32, 4, 0, 32768, kAll, 4096},
    {"starcoder2", 3072, 30, 24, 2, 0, 4096, kAll},
}};

// Leaves the file within the text model's keys.
const Architecture& FindArchitecture(SettingsFile& file) {
  const auto type_of = [&](const std::string& absent) {
    if (file["model_type"].is_string())
      return file["model_type"].get<std::string>();
    return absent;
  };
  const nlohmann::json classes = file["architectures"];
  std::string type = type_of("");
  if (!file["text_config"].is_null()) {
    file.Enter("text_config");
    type = type_of(type);
  }
  if (type == "gemma3") type = "gemma3_text";
  const auto* found =
      std::ranges::find(kArchitectures, type, &Architecture::type);
  if (found != kArchitectures.end()) return *found;
  Words known;
  for (const Architecture& architecture : kArchitectures)
    known.push_back(architecture.type);
  const bool has_class =
      classes.is_array() && !classes.empty() && classes[0].is_string();
  throw file.ErrorAt(
      "model_type",
      fmt::format("cannot map {}{}; use --workload. The known types are {}",
                  type.empty() ? "a config with no model_type"
                               : fmt::format("the model_type {:.80?}", type),
                  has_class
                      ? fmt::format(" ({:.80?})", classes[0].get<std::string>())
                      : "",
                  fmt::join(known, ", ")));
}

// An absent key has the architecture's default, but a null one is unset.
int SizeOr(const SettingsFile& file, std::string_view key, int absent,
           int high) {
  return file.Names(key) ? file.Whole(key, 1, high).value_or(0) : absent;
}

// For each layer, whether it has the window.
std::vector<bool> LocalLayers(const SettingsFile& file,
                              const Architecture& known) {
  std::vector<bool> layers;
  if (const nlohmann::json& types = file["layer_types"]; !types.is_null()) {
    if (!types.is_array() || types.empty())
      throw file.ErrorAt("layer_types", "layer_types must list the layers");
    for (const nlohmann::json& type : types) {
      layers.push_back(type == "sliding_attention");
      if (layers.back() || type == "full_attention") continue;
      throw file.ErrorAt(
          "layer_types",
          fmt::format("cannot map the layer type {:.80}", type.dump()));
    }
    return layers;
  }
  const int pattern = file.Whole("sliding_window_pattern", 1, kMaxLayers)
                          .value_or(known.pattern);
  const int first_local =
      file.Whole("max_window_layers", 0, kMaxLayers).value_or(28);
  layers.resize(
      file.Whole("num_hidden_layers", 1, kMaxLayers).value_or(known.layers));
  for (int i = 0; i < std::ssize(layers); ++i) {
    layers[i] = known.windows == kPattern
                    ? (i + 1) % pattern != 0
                    : known.windows != kLater || i >= first_local;
  }
  return layers;
}

void ReadWindows(const SettingsFile& file, const Architecture& known,
                 Model& model) {
  const std::vector<bool> layers = LocalLayers(file, known);
  const bool is_on =
      file.Flag("use_sliding_window").value_or(!known.type.starts_with("qwen"));
  if (known.windows == kNever || !is_on || !std::ranges::contains(layers, true))
    return;
  if (file["sliding_window"] != 0)
    model.window = SizeOr(file, "sliding_window", known.window, kMaxTokens);
  model.has_global_layers =
      model.window == 0 || std::ranges::contains(layers, false);
}

void ReadScores(const SettingsFile& file, const Architecture& known,
                Model& model) {
  const auto moderate = [&](const char* key) {
    const std::optional<double> value = file.Number(key);
    if (!value || (*value >= 1e-12 && *value <= 1e12)) return value;
    throw file.ErrorAt(key, fmt::format("{} must be from 1e-12 to 1e12", key));
  };
  if (file.Flag("use_bidirectional_attention") == true) {
    throw file.ErrorAt("use_bidirectional_attention",
                       "cannot map an encoder; use --workload with mask=none");
  }
  model.sinks = known.type == "gpt_oss";
  if (known.type == "granite")
    model.scale = moderate("attention_multiplier").value_or(1);
  if (known.query_scalar == 0) return;
  const double scalar =
      moderate("query_pre_attn_scalar").value_or(known.query_scalar);
  if (scalar != model.head_dim) model.scale = 1 / std::sqrt(scalar);
  constexpr const char* kCap = "attn_logit_softcapping";
  model.softcap = file.Names(kCap) ? moderate(kCap).value_or(0) : known.softcap;
}

std::string NameFor(const Path& file) {
  const Path name =
      file.filename() == "config.json"
          ? fs::absolute(file).lexically_normal().parent_path().filename()
          : file.stem();
  return Printable(name.string().substr(0, 120));
}

}  // namespace

Model ReadModelConfig(const Path& path) {
  const Path config = fs::is_directory(path) ? path / "config.json" : path;
  SettingsFile file(config);
  const Architecture& known = FindArchitecture(file);
  Model model{.name = NameFor(config)};
  model.heads =
      file.Whole("num_attention_heads", 1, kMaxHeads).value_or(known.heads);
  model.kv_heads =
      SizeOr(file, "num_key_value_heads", known.kv_heads, kMaxHeads);
  if (model.kv_heads == 0) model.kv_heads = model.heads;
  if (model.heads % model.kv_heads != 0) {
    throw file.ErrorAt("num_key_value_heads",
                       fmt::format("{} KV heads do not divide {} heads",
                                   model.kv_heads, model.heads));
  }
  model.head_dim =
      file.Whole("head_dim", 1, kMaxHeadDim).value_or(known.head_dim);
  if (model.head_dim == 0) {
    const int width =
        file.Whole("hidden_size", 1, kMaxMatrixSide).value_or(known.width);
    model.head_dim = width / model.heads;
    if (width % model.heads != 0 || model.head_dim > kMaxHeadDim) {
      throw file.ErrorAt(
          "hidden_size",
          fmt::format(
              "with no head_dim, hidden_size must be {} heads of at most {}",
              model.heads, kMaxHeadDim));
    }
  }
  model.context = std::min(model.context,
                           file.Whole("max_position_embeddings", 1, INT32_MAX)
                               .value_or(known.positions));
  ReadWindows(file, known, model);
  ReadScores(file, known, model);
  return model;
}

}  // namespace attune::tuner
