#ifndef ATTUNE_TUNER_CLI_ARGUMENTS_H_
#define ATTUNE_TUNER_CLI_ARGUMENTS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "attune/tuner.h"
#include "tuner/backend.h"
#include "tuner/build_info.h"
#include "tuner/results_set.h"
#include "tuner/search.h"
#include "tuner/selection.h"

namespace attune::tuner {

// The flags of every command.
struct Arguments {
  Selection selection;
  Serving serving;
  std::vector<std::string> paths;
  std::string output;
  std::string backend = "cpu";
  std::string architecture;
  std::vector<std::string> kv_dtypes;
  std::vector<std::string> sets;
  std::string strategy = std::string(kStrategies.front());
  std::optional<double> budget;
  uint64_t seed = 1;
  int evaluations = 100;
  int runs = 30;
  int threads = 0;
  int device = 0;
  bool dry_run = false;
  bool json = false;
  bool fresh = false;
  std::string shard;
  std::string cache = "contiguous";  // For case folders.
  std::string checked_header;
  std::optional<double> max_error;
  std::optional<double> trial_timeout;
  std::string format = "header";
  bool trials = false;
  std::vector<std::string> names;  // Of workloads, with wildcards.
  std::vector<std::string> machines;
  std::vector<std::string> peers;
  std::vector<std::string> pictures;
  std::string svg_folder;
  Families families;
  bool has_own_families = false;
};

std::unique_ptr<Backend> OpenBackend(const Arguments& arguments);

// A program with kernels of its own adds its own hash to that of Attune's.
BuildInfo BuildOf(const Arguments& arguments);

std::vector<Workload> WorkloadsOf(const Arguments& arguments);
Filter FilterOf(const Arguments& arguments);
CacheKind CacheOf(const Arguments& arguments);
std::optional<double> MaxErrorOf(const Arguments& arguments);
void RequireSeconds(std::string_view flag, std::optional<double> seconds);

// Without repeats. If none is named, the first `absent` that the back end has.
std::vector<DType> ParseDTypes(const std::vector<std::string>& names,
                               const Backend& backend, int absent);

Overrides ParseOverrides(const std::vector<std::string>& sets);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_CLI_ARGUMENTS_H_
