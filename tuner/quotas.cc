#include "tuner/cpu/cpu_quota.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

#include "tuner/text.h"

namespace attune::tuner::cpu {
namespace {

using std::filesystem::path;

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

// No limit is "max" in v2 and -1 in v1.
double QuotaOf(const path& group) {
  double quota = 0;
  double period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  return quota > 0 && period > 0 ? quota / period : kUnlimited;
}

}  // namespace

double CpuQuota(const path& root) {
  double quota = kUnlimited;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string_view> fields = Split(line, ':');
    if (fields.size() < 3) continue;
    const bool is_v2 = fields[1].empty();
    if (!is_v2 && std::ranges::count(Split(fields[1], ','), "cpu") == 0) {
      continue;
    }
    // Every ancestor's limit binds. In a container the mount is the group.
    path group = root / "sys/fs/cgroup" / (is_v2 ? "" : "cpu");
    quota = std::min(quota, QuotaOf(group));
    const path own = line.substr(line.find(':', line.find(':') + 1) + 1);
    for (const path& part : own.relative_path()) {
      quota = std::min(quota, QuotaOf(group /= part));
    }
  }
  return quota;
}

}  // namespace attune::tuner::cpu
