#include "fmt/ranges.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/table.h"
#include "tuner/cuda/backend.h"
#include "tuner/dtypes.h"
#include "tuner/json.h"
#include "tuner/measure.h"

namespace attune::tuner {

int InfoCommand(const Arguments& arguments) {
  const auto backend = OpenBackend(arguments);
  const Machine machine = backend->Describe();
  const BuildInfo build = BuildOf(arguments);
  const std::vector<std::string> gpus = cuda::GpuNames();
  Json json = {{"machine", machine}, {"build", build}, {"gpus", gpus}};
  std::vector<TableRow> rows = {
      {"device", machine.device},
      {"last-level cache",
       fmt::format("{} MiB", machine.last_level_cache_bytes >> 20)},
      {"targets", fmt::format("{}", fmt::join(machine.targets, ", "))},
      {"GPUs",
       gpus.empty() ? "none" : fmt::format("{}", fmt::join(gpus, ", "))},
      {"build", fmt::format("Attune {} at {}, {}, Highway {}", build.version,
                            build.commit, build.compiler, build.highway)}};
  if (machine.backend == "cpu") {
    rows.insert(
        rows.begin() + 1,
        {"threads", machine.pinned_cpus.empty()
                        ? fmt::format("{}, not pinned", machine.threads)
                        : fmt::format("{}, on CPUs {}", machine.threads,
                                      fmt::join(machine.pinned_cpus, ", "))});
  }
  for (const auto& [name, value] : machine.details)
    rows.push_back({name, value});
  Limits limits;
  for (const DType dtype : backend->Offers().dtypes) {
    const DTypeInfo& info = InfoOf(dtype);
    limits = MeasureLimits(*backend, info.dtype, /*samples=*/9);
    json["peak_gflops"][info.name] = Rounded(limits.peak_flops / 1e9);
    rows.push_back({fmt::format("{} limit", info.name),
                    fmt::format("{:.0f} GFLOP/s", limits.peak_flops / 1e9)});
  }
  json["read_gb_per_s"] = Rounded(limits.read_bytes / 1e9);
  rows.push_back(
      {"memory limit", fmt::format("{:.1f} GB/s", limits.read_bytes / 1e9)});
  if (!machine.limit_note.empty()) rows.push_back({"note", machine.limit_note});
  if (arguments.json) {
    fmt::println("{}", Dump(json));
  } else {
    PrintTable("<<", rows);
  }
  return 0;
}

}  // namespace attune::tuner
