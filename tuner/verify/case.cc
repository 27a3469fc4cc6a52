#include "tuner/verify/case.h"

#include <algorithm>
#include <cmath>

#include "fmt/ranges.h"
#include "tuner/errors.h"
#include "tuner/quotas.h"
#include "tuner/settings_file.h"
#include "tuner/spelling.h"

namespace attune::tuner {
namespace {

namespace fs = std::filesystem;
using Shape = std::vector<size_t>;

void RequireShape(std::string_view name, const Array& array,
                  const Shape& want) {
  if (array.shape == want) return;
  throw InputError("{}.npy has shape {}, not {}", name, array.shape, want);
}

// Sizes are then small enough for an int.
Array ReadFourAxes(const Path& path) {
  Array array = ReadNpy(path);
  if (array.shape.size() != 4 || array.values.empty() ||
      std::ranges::max(array.shape) > kMaxTokens) {
    throw InputError("{} has shape {}, and needs four axes of 1 to {}",
                     path.filename().string(), array.shape, kMaxTokens);
  }
  return array;
}

// The kernels broadcast the other axes through strides of zero.
Array BroadcastOverKeys(Array bias, const Shape& full) {
  for (size_t axis = 0; axis < full.size(); ++axis) {
    if (bias.shape[axis] == 1 || bias.shape[axis] == full[axis]) continue;
    throw InputError("bias.npy has shape {}, which does not broadcast to {}",
                     bias.shape, full);
  }
  if (bias.shape[3] == full[3]) return bias;
  RequireMemory("bias.npy", 1.0 * sizeof(float) * bias.values.size() * full[3]);
  Array wide{bias.shape, {}};
  wide.shape[3] = full[3];
  for (const float value : bias.values) {
    wide.values.insert(wide.values.end(), full[3], value);
  }
  return wide;
}

void ReadArrays(const Path& folder, Case& c) {
  c.q = ReadFourAxes(folder / "q.npy");
  c.k = ReadFourAxes(folder / "k.npy");
  c.v = ReadFourAxes(folder / "v.npy");
  c.out = ReadNpy(folder / "out.npy");
  const Shape& q = c.q.shape;
  const Shape& k = c.k.shape;
  RequireShape("k", c.k, {q[0], k[1], k[2], q[3]});
  RequireShape("v", c.v, {q[0], k[1], k[2], c.v.shape[3]});
  RequireShape("out", c.out, {q[0], q[1], q[2], c.v.shape[3]});
  const auto optional = [&](const std::string& name, const Shape& shape) {
    std::optional<Array> array;
    if (fs::exists(folder / (name + ".npy"))) {
      RequireShape(name, array.emplace(ReadNpy(folder / (name + ".npy"))),
                   shape);
    }
    return array;
  };
  c.sinks = optional("sinks", {q[1]});
  c.alibi = optional("alibi", {q[1]});
  c.lse = optional("lse", {q[0], q[1], q[2]});
  if (fs::exists(folder / "bias.npy")) {
    c.bias = BroadcastOverKeys(ReadFourAxes(folder / "bias.npy"),
                               {q[0], q[1], q[2], k[2]});
  }
}

int Whole(const SettingsFile& file, const char* key,
          const nlohmann::json& value) {
  const double number = value.is_number() ? value.get<double>() : 0.5;
  if (number != std::floor(number) || std::abs(number) > kMaxTokens) {
    throw file.ErrorAt(
        key, fmt::format("{} must hold whole numbers of at most {}", key,
                         kMaxTokens));
  }
  return static_cast<int>(number);
}

std::vector<Sequence> ParseSequences(const SettingsFile& file, const Case& c) {
  const size_t batch = c.q.shape[0];
  const int keys = static_cast<int>(c.k.shape[2]);
  std::vector<Sequence> sequences(batch);
  for (size_t b = 0; b < batch; ++b) {
    const auto entry = [&](const char* key) -> std::optional<int> {
      const nlohmann::json& value = file[key];
      if (value.is_null()) return {};
      if (!value.is_array()) return Whole(file, key, value);
      if (value.size() == batch) return Whole(file, key, value[b]);
      throw file.ErrorAt(
          key, fmt::format("{} needs an entry for each of {} sequences", key,
                           batch));
    };
    sequences[b] = {.q_len = static_cast<int>(c.q.shape[2]),
                    .kv_len = entry("kv_len").value_or(keys),
                    .prefix = entry("prefix").value_or(0),
                    .q_start = entry("q_start")};
    if (sequences[b].kv_len > keys) {
      throw file.ErrorAt(
          "kv_len", fmt::format("kv_len is past the {} keys in k.npy", keys));
    }
  }
  return sequences;
}

void ParseSettings(const SettingsFile& file, Case& c) {
  const Words keys = {"about",  "mask",  "atol",    "rtol",   "window",
                      "prefix", "scale", "softcap", "kv_len", "q_start"};
  for (const auto& [key, value] : file.object().items()) {
    if (std::ranges::contains(keys, key)) continue;
    throw file.ErrorAt(key, Unknown("key", key, "keys", keys).what());
  }
  if (file["mask"] != "causal" && file["mask"] != "none") {
    throw file.ErrorAt("mask", R"(it needs mask as "causal" or "none")");
  }
  for (const auto& [key, tolerance] :
       {std::pair{"atol", &c.atol}, {"rtol", &c.rtol}}) {
    const std::optional<double> number = file.Number(key);
    if (!number) throw file.ErrorAt(key, fmt::format("it needs {}", key));
    *tolerance = *number;
  }
  Workload& workload = c.workload;
  workload.heads = static_cast<int>(c.q.shape[1]);
  workload.kv_heads = static_cast<int>(c.k.shape[1]);
  workload.head_dim = static_cast<int>(c.q.shape[3]);
  workload.v_dim = static_cast<int>(c.v.shape[3]);
  workload.mask = file["mask"] == "none" ? Mask::kNone : Mask::kCausal;
  if (!file["window"].is_null())
    workload.window = Whole(file, "window", file["window"]);
  workload.softcap = file.Number("softcap").value_or(0);
  workload.scale = file.Number("scale").value_or(0);
  // Problem would read zero as unset.
  if (file.Number("scale").value_or(1) < 1e-12)
    throw file.ErrorAt("scale", "scale must be at least 1e-12");
  workload.sequences = ParseSequences(file, c);
  if (const Status status = Validate(workload.ToProblem(DType::kF32));
      !status.ok()) {
    // The library's messages start with the field.
    const std::string_view cause = status.message();
    throw file.ErrorAt(cause.substr(0, cause.find(' ')), cause);
  }
}

Tensor<const float> View(const Array& array) {
  const Shape& shape = array.shape;
  auto view = HeadMajor(array.values.data(), shape[1], shape[2], shape[3]);
  if (shape[0] == 1) view.batch_stride = 0;
  if (shape[1] == 1) view.head_stride = 0;
  if (shape[2] == 1) view.token_stride = 0;
  return view;
}

}  // namespace

Tensors Case::Inputs() const {
  return {.operands = {.q = View(q),
                       .bias = bias ? View(*bias) : Tensor<const float>(),
                       .alibi = alibi ? alibi->values.data() : nullptr,
                       .sinks = sinks ? sinks->values.data() : nullptr},
          .k = View(k),
          .v = View(v)};
}

std::vector<Path> FindCases(const Path& path) {
  if (path.filename() == "case.json") return {fs::absolute(path).parent_path()};
  std::error_code error;
  const fs::recursive_directory_iterator entries(path, error);
  if (error) {
    throw InputError("cannot read {}: {}", path.string(), error.message());
  }
  std::vector<Path> folders;
  for (const fs::directory_entry& entry : entries) {
    if (entry.path().filename() == "case.json") {
      folders.push_back(entry.path().parent_path());
    } else if (entry.is_symlink() && fs::exists(entry.path() / "case.json")) {
      // Links are not searched: they may loop.
      folders.push_back(entry.path());
    }
  }
  if (folders.empty()) throw InputError("no case.json under {}", path.string());
  std::ranges::sort(folders);
  return folders;
}

Case ReadCase(const Path& folder, CacheKind cache) {
  Case c;
  c.workload.name = folder.string();
  c.workload.cache = cache;
  if (cache == CacheKind::kPaged) c.workload.page_size = kUsualPageSize;
  const SettingsFile settings(folder / "case.json");
  try {
    ReadArrays(folder, c);
  } catch (const InputError& error) {
    throw InputError("{}: {}", folder.string(), error.what());
  }
  ParseSettings(settings, c);
  return c;
}

}  // namespace attune::tuner
