#include "tuner/workloads_file.h"

#include <algorithm>

#include "tuner/errors.h"
#include "tuner/text.h"
#include "tuner/workload_spec.h"

namespace attune::tuner {
namespace {

constexpr size_t kMaxWorkloads = 100'000;
constexpr size_t kMaxSequences = 1 << 22;

// A '#' within a value, as in name=layer#3, starts no comment.
std::string_view WithoutComment(std::string_view line) {
  if (line.starts_with('#')) return {};
  return Trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
}

}  // namespace

std::vector<Workload> ReadWorkloads(const Path& path) {
  std::string text = ReadText(path);
  // A carriage return alone ends a line too.
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] != '\n') text[i] = '\n';
  }
  const std::vector<std::string_view> lines = Split(text, '\n');
  std::vector<Workload> workloads;
  size_t sequences = 0;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view spec = WithoutComment(lines[i]);
    try {
      if (spec.empty()) continue;
      sequences += workloads.emplace_back(ParseWorkload(spec)).sequences.size();
      if (workloads.size() > kMaxWorkloads || sequences > kMaxSequences) {
        throw InputError(
            "a file holds at most {} workloads, with {} sequences in all",
            kMaxWorkloads, kMaxSequences);
      }
    } catch (const InputError& error) {
      throw InputError("{}:{}: {}", path.string(), i + 1, error.what());
    }
  }
  if (workloads.empty()) throw InputError("{} has no workload", path.string());
  return workloads;
}

}  // namespace attune::tuner
