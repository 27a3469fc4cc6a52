#include "tuner/quotas.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

#include "tuner/errors.h"
#include "tuner/text.h"

namespace attune::tuner {
namespace {

using std::filesystem::path;

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

// No limit is "max" in v2 and -1 in v1.
double CpusOf(const path& group) {
  double quota = 0;
  double period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  return quota > 0 && period > 0 ? quota / period : kUnlimited;
}

double BytesOf(const path& group) {
  double bytes = 0;
  std::ifstream(group / "memory.max") >> bytes;
  std::ifstream(group / "memory.limit_in_bytes") >> bytes;
  return bytes > 0 ? bytes : kUnlimited;
}

double Tightest(const path& root, std::string_view controller,
                double (*quota_of)(const path& group)) {
  double quota = kUnlimited;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string_view> fields = Split(line, ':');
    if (fields.size() < 3) continue;
    const bool is_v2 = fields[1].empty();
    if (!is_v2 && std::ranges::count(Split(fields[1], ','), controller) == 0) {
      continue;
    }
    // Every ancestor's limit binds. In a container the mount is the group.
    path group = root / "sys/fs/cgroup" / (is_v2 ? "" : controller);
    quota = std::min(quota, quota_of(group));
    const path own = line.substr(line.find(':', line.find(':') + 1) + 1);
    for (const path& part : own.relative_path()) {
      quota = std::min(quota, quota_of(group /= part));
    }
  }
  return quota;
}

}  // namespace

double CpuQuota(const path& root) { return Tightest(root, "cpu", CpusOf); }

double MemoryQuota(const path& root) {
  return Tightest(root, "memory", BytesOf);
}

void RequireMemory(std::string_view what, double bytes) {
  static const double kUsable =
      std::min(MemoryQuota(), static_cast<double>(sysconf(_SC_PHYS_PAGES)) *
                                  sysconf(_SC_PAGESIZE));
  if (bytes <= 0.9 * kUsable) return;
  throw InputError("{} needs {:.1f} GB of memory, and this machine has {:.1f}",
                   what, bytes / 1e9, kUsable / 1e9);
}

}  // namespace attune::tuner
