#include "tuner/selection.h"

#include <algorithm>

#include "tuner/errors.h"
#include "tuner/models/hugging_face.h"
#include "tuner/own_tensors.h"
#include "tuner/presets.h"
#include "tuner/text.h"
#include "tuner/workload_spec.h"
#include "tuner/workloads_file.h"

namespace attune::tuner {
namespace {

using Kind = WorkloadFlag::Kind;

// A built-in name stays one, even beside a folder that is called the same.
Model ModelOf(const WorkloadFlag& flag) {
  if (flag.model) return *flag.model;
  const std::string& name = flag.value;
  const bool is_path = std::filesystem::exists(name) || name.contains('/') ||
                       name.ends_with(".json");
  return is_path && !std::ranges::contains(ModelNames(), Lower(name))
             ? ReadModelConfig(name)
             : FindModel(name);
}

std::vector<Workload> Expand(const WorkloadFlag& flag, std::string_view backend,
                             CacheKind cache_of_cases, const Serving& serving) {
  switch (flag.kind) {
    case Kind::kSuite:
      return SuiteWorkloads(flag.value, backend);
    case Kind::kModel:
      return WorkloadsOf(ModelOf(flag), serving);
    case Kind::kFile:
      return flag.read.empty() ? ReadWorkloads(flag.value) : flag.read;
    case Kind::kCase:
      return CaseWorkloads(flag.value, cache_of_cases);
    case Kind::kSpec:
      break;
  }
  return {ParseWorkload(flag.value)};
}

}  // namespace

Selection WithFilesRead(Selection selection) {
  for (WorkloadFlag& flag : selection) {
    if (flag.kind == Kind::kFile) flag.read = ReadWorkloads(flag.value);
    if (flag.kind == Kind::kModel) flag.model = ModelOf(flag);
  }
  return selection;
}

bool IsQuickSuite(const Selection& selection) {
  return selection.empty() ||
         (selection.size() == 1 && selection[0].kind == Kind::kSuite &&
          Lower(selection[0].value) == kQuickSuite);
}

std::vector<Workload> SelectWorkloads(const Selection& selection,
                                      std::string_view backend,
                                      CacheKind cache_of_cases,
                                      const Serving& serving) {
  if (serving != Serving() &&
      !std::ranges::contains(selection, Kind::kModel, &WorkloadFlag::kind)) {
    throw InputError(
        "--context, --batch and --tensor-parallel shape a --model");
  }
  if (selection.empty()) return SuiteWorkloads(kQuickSuite, backend);
  std::vector<Workload> workloads;
  for (const WorkloadFlag& flag : selection) {
    const std::vector<Workload> more =
        Expand(flag, backend, cache_of_cases, serving);
    workloads.insert(workloads.end(), more.begin(), more.end());
  }
  return workloads;
}

Shard::Shard(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, '/');
  index = ParseNumber<int>(parts.front()).value_or(-1);
  count = ParseNumber<int>(parts.back()).value_or(0);
  if (parts.size() != 2 || count < 1 || index < 0 || index > count) {
    throw InputError("--shard takes I/N, with I from 1 to N, not {:?}", text);
  }
  if (index == 0) index = count;
}

std::vector<Workload> Shard::Of(const std::vector<Workload>& workloads) const {
  std::vector<Workload> own;
  for (size_t i = index - 1; i < workloads.size(); i += count)
    own.push_back(workloads[i]);
  return own;
}

}  // namespace attune::tuner
