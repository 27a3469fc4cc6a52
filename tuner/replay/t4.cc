#include "tuner/replay/t4.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include "nlohmann/json.hpp"
#include "tuner/errors.h"
#include "tuner/text.h"

namespace attune::tuner {
namespace {

using Document = nlohmann::json;

constexpr double kFailedCost = std::numeric_limits<double>::infinity();

// Null if it is absent, or if `object` is no object.
const Document& Field(const Document& object, const char* key) {
  static const Document kAbsent;
  const auto found = object.find(key);
  return found == object.end() ? kAbsent : *found;
}

Value ToValue(const Document& scalar) {
  if (scalar.is_string()) return scalar.get<std::string>();
  if (scalar.is_number_float()) {
    const std::string text = fmt::to_string(scalar.get<double>());
    const std::optional<int> whole = ParseNumber<int>(text);  // 2.0 is 2.
    return whole ? Value(*whole) : Value(text);
  }
  const std::string text = scalar.dump();
  const std::optional<int> number = ParseNumber<int>(text);
  return number ? Value(*number) : Value(text);
}

// Each element of a list, such as a block's shape, is an axis of its own.
// NOLINTNEXTLINE(misc-no-recursion): its depth is bounded.
void AddSettings(const std::string& name, const Document& value, int depth,
                 Settings& settings) {
  constexpr int kMaxDepth = 8;
  if (depth > kMaxDepth) throw InputError("{} is nested too deeply", name);
  if (value.is_primitive()) {
    settings[name] = ToValue(value);
    return;
  }
  for (const auto& item : value.items()) {
    AddSettings(fmt::format("{}[{:?}]", name, item.key()), item.value(),
                depth + 1, settings);
  }
}

// Nothing for text such as "RuntimeFailedConfig". A list gives its mean.
std::optional<double> ToNumber(const Document& value) {
  if (value.is_string())
    return ParseNumber<double>(Trim(value.get<std::string>()));
  if (value.is_number()) return value.get<double>();
  if (!value.is_array() || value.empty()) return {};
  double sum = 0;
  for (const Document& sample : value) {
    if (!sample.is_number()) return {};
    sum += sample.get<double>();
  }
  return sum / value.size();
}

// The schema requires neither objectives nor measurements.
const Document& Objective(const Document& result) {
  const Document& objectives = Field(result, "objectives");
  const bool is_named =
      objectives.is_array() && !objectives.empty() && objectives[0].is_string();
  const std::string name = is_named ? objectives[0].get<std::string>() : "time";
  const Document& measurements = Field(result, "measurements");
  for (const Document& measurement : measurements) {
    if (Field(measurement, "name") == name) return Field(measurement, "value");
  }
  const Document& runtimes = Field(Field(result, "times"), "runtimes");
  if (!runtimes.empty()) return runtimes;
  if (!is_named && measurements.is_array() && measurements.size() == 1)
    return Field(measurements[0], "value");
  throw InputError("it is correct, but has no {:?} measurement and no runtimes",
                   name);
}

double CostOf(const Document& result) {
  const Document& invalidity = Field(result, "invalidity");
  if (!invalidity.is_string())
    throw InputError("it has no \"invalidity\" text");
  const Document& correctness = Field(result, "correctness");
  const bool is_wrong = correctness == 0 || correctness == false;
  if (invalidity != "correct" || is_wrong) return kFailedCost;
  const std::optional<double> cost = ToNumber(Objective(result));
  if (!cost || std::isnan(*cost)) return kFailedCost;
  if (*cost <= 0) throw InputError("its time, {}, is not positive", *cost);
  return *cost;
}

Recorded ToRecorded(const Document& result) {
  const Document& configuration = Field(result, "configuration");
  if (!configuration.is_object())
    throw InputError("it has no \"configuration\" object");
  Recorded recorded{{}, CostOf(result)};
  AddSettings("configuration", configuration, /*depth=*/0, recorded.config);
  return recorded;
}

Document Parse(const Path& path) {
  constexpr int kGzipMagic = 0x1F;
  std::ifstream file = OpenForReading(path, /*max_mib=*/1024);
  if (file.peek() == kGzipMagic)
    throw InputError("{} is compressed; gunzip it first", path.string());
  try {
    return Document::parse(file);
  } catch (const Document::exception& error) {
    throw InputError("{} is not JSON: {}", path.string(), error.what());
  }
}

}  // namespace

std::vector<Recorded> ReadT4(const Path& path) {
  const Document document = Parse(path);
  const Document& results = Field(document, "results");
  if (!results.is_array()) {
    throw InputError("{} is not a T4 file: it has no \"results\" list",
                     path.string());
  }
  std::vector<Recorded> recording;
  for (const Document& result : results) {
    try {
      recording.push_back(ToRecorded(result));
    } catch (const InputError& error) {
      throw InputError("{}: results[{}]: {}", path.string(), recording.size(),
                       error.what());
    }
  }
  if (std::ranges::all_of(
          recording, [](const Recorded& r) { return r.cost == kFailedCost; })) {
    throw InputError("{} has no correct result with a time", path.string());
  }
  return recording;
}

}  // namespace attune::tuner
