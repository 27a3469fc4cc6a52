#include "tuner/peer_times.h"

#include "tuner/errors.h"
#include "tuner/json.h"
#include "tuner/json_limits.h"
#include "tuner/results.h"

namespace attune::tuner {
namespace {

PeerTime ParseLine(std::string_view line) {
  RequireModestJson(line);
  const Json record = Json::parse(line, nullptr, /*allow_exceptions=*/false);
  if (!record.is_object()) throw InputError("this is no JSON object");
  const auto field = [&](const char* key) { return record.value(key, Json()); };
  const auto text = [&](const char* key) {
    const Json value = field(key);
    if (!value.is_string())
      throw InputError("{:?} must be given, as text", key);
    return value.get<std::string>();
  };
  PeerTime time;
  time.device = text("device");
  time.workload = text("workload");
  time.dtype = ParseDType(text("kv_dtype"));
  time.peer = text("peer");
  if (!field("note").is_null()) time.note = text("note");
  if (const Json threads = field("threads"); !threads.is_null()) {
    time.threads = ParseNumber<int>(Dump(threads));
    if (!time.threads) throw InputError("\"threads\" must be a whole number");
  }
  if (const Json ms = field("time_ms"); ms.is_number() && ms > 0) {
    time.time_ms = ms.get<double>();
  } else if (!ms.is_null() || !record.contains("time_ms")) {
    throw InputError("\"time_ms\" must be a number above 0, or null");
  }
  return time;
}

}  // namespace

std::vector<PeerTime> ReadPeerTimes(const Path& path) {
  const std::string text = ReadText(path);
  std::vector<PeerTime> times;
  int number = 0;
  for (const std::string_view line : Split(text, '\n')) {
    ++number;
    try {
      if (!line.empty()) times.push_back(ParseLine(line));
    } catch (const InputError& error) {
      throw InputError("{}:{}: {}", path.string(), number, error.what());
    }
  }
  return times;
}

void RequirePeersFile(const Path& path) {
  if (!IsPeersFile(path))
    throw InputError("{} must end in {}", path.string(), kPeersSuffix);
  RequireWritable(path);
  if (std::filesystem::exists(path)) ReadPeerTimes(path);
}

void AppendPeerTimes(const Path& path, std::span<const PeerTime> times) {
  RequirePeersFile(path);
  std::string text = std::filesystem::exists(path) ? ReadText(path) : "";
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  for (const PeerTime& time : times) {
    Json record = {{"device", time.device}};
    if (time.threads) record["threads"] = *time.threads;
    record["workload"] = time.workload;
    record["kv_dtype"] = InfoOf(time.dtype).name;
    record["peer"] = time.peer;
    record["time_ms"] = time.time_ms ? Json(Rounded(*time.time_ms)) : Json();
    if (!time.note.empty()) record["note"] = time.note;
    text += Dump(record) + '\n';
  }
  ReplaceFile(path, text);
}

}  // namespace attune::tuner
