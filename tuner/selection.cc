#include "tuner/selection.h"

#include "tuner/errors.h"
#include "tuner/own_tensors.h"
#include "tuner/presets.h"
#include "tuner/text.h"
#include "tuner/workload_spec.h"

namespace attune::tuner {
namespace {

using Kind = WorkloadFlag::Kind;

std::vector<Workload> Expand(const WorkloadFlag& flag, std::string_view backend,
                             CacheKind cache_of_cases) {
  switch (flag.kind) {
    case Kind::kSuite:
      return SuiteWorkloads(flag.value, backend);
    case Kind::kModel:
      return ModelWorkloads(flag.value);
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
                                      CacheKind cache_of_cases) {
  if (selection.empty()) return SuiteWorkloads(kQuickSuite, backend);
  std::vector<Workload> workloads;
  for (const WorkloadFlag& flag : selection) {
    const std::vector<Workload> more = Expand(flag, backend, cache_of_cases);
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
