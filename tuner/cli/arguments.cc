#include "tuner/cli/arguments.h"

#include <algorithm>

#include "fmt/ranges.h"
#include "tuner/cpu/backend.h"
#include "tuner/cuda/backend.h"
#include "tuner/dtypes.h"
#include "tuner/errors.h"
#include "tuner/files.h"

namespace attune::tuner {

std::unique_ptr<Backend> OpenBackend(const Arguments& arguments) {
  if (arguments.backend == "cuda") {
    return arguments.architecture.empty()
               ? cuda::MakeBackend(arguments.device, arguments.threads,
                                   arguments.families.cuda)
               : cuda::MakeOfflineBackend(arguments.architecture,
                                          arguments.threads,
                                          arguments.families.cuda);
  }
  if (!arguments.architecture.empty()) {
    throw InputError("--arch needs --backend cuda");
  }
  if (arguments.device != 0) {
    throw InputError("--device selects a GPU; choose CPUs with taskset");
  }
  return cpu::MakeBackend(arguments.threads, arguments.families.cpu);
}

BuildInfo BuildOf(const Arguments& arguments) {
  BuildInfo build = ThisBuild();
  if (arguments.has_own_families)
    build.kernel_hash += fmt::format("+{}", HashOfFile("/proc/self/exe"));
  return build;
}

std::vector<Workload> WorkloadsOf(const Arguments& arguments) {
  return SelectWorkloads(arguments.selection, arguments.backend,
                         CacheOf(arguments), arguments.serving);
}

Filter FilterOf(const Arguments& arguments) {
  return {arguments.names, arguments.machines, arguments.kv_dtypes};
}

CacheKind CacheOf(const Arguments& arguments) {
  return static_cast<CacheKind>(
      std::ranges::find(kCacheNames, arguments.cache) - kCacheNames.begin());
}

std::optional<double> MaxErrorOf(const Arguments& arguments) {
  if (arguments.max_error && !(*arguments.max_error > 0)) {
    throw InputError("--max-error must be above 0");
  }
  return arguments.max_error;
}

void RequireSeconds(std::string_view flag, std::optional<double> seconds) {
  if (seconds && !(*seconds > 0 && *seconds <= 1e7)) {
    throw InputError("{} must be above 0, and at most 1e7 seconds", flag);
  }
}

std::vector<DType> ParseDTypes(const std::vector<std::string>& names,
                               const Backend& backend, int absent) {
  const std::vector<DType> offered = backend.Offers().dtypes;
  if (names.empty()) return {offered.begin(), offered.begin() + absent};
  std::vector<DType> dtypes = ParseDTypeLists(names);
  for (const DType dtype : dtypes) {
    if (std::ranges::contains(offered, dtype)) continue;
    throw InputError("this back end has no {} cache; its KV dtypes are {}",
                     InfoOf(dtype).name, fmt::join(NamesOf(offered), ", "));
  }
  return dtypes;
}

Overrides ParseOverrides(const std::vector<std::string>& sets) {
  Overrides overrides;
  for (const std::string& text : sets) ParseOverride(text, overrides);
  return overrides;
}

}  // namespace attune::tuner
