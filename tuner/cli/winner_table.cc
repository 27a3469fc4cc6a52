#include "tuner/cli/winner_table.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "fmt/ranges.h"
#include "tuner/cli/table.h"
#include "tuner/dtypes.h"

namespace attune::tuner {
namespace {

std::string Gain(std::optional<double> gain) {
  return gain ? fmt::format("{:.2f}x", *gain) : "-";
}

// Four digits, and never an exponent.
std::string Milliseconds(double ms) {
  const int decimals = 3 - static_cast<int>(std::floor(std::log10(ms)));
  return fmt::format("{:.{}f}", ms, std::max(decimals, 0));
}

// To the farther end of the interval.
std::string Margin(const Winner& winner) {
  const Interval& interval = winner.interval_ms;
  return fmt::format("{:.1f}%",
                     100 * std::max(interval.high / winner.time_ms - 1,
                                    1 - interval.low / winner.time_ms));
}

std::vector<std::string> MeanFractions(std::span<const Winner> winners) {
  std::vector<std::string> means;
  for (const DTypeInfo& info : kDTypes) {
    double logs = 0;
    int count = 0;
    for (const Winner& winner : winners) {
      if (winner.job.dtype != info.dtype) continue;
      logs += std::log(winner.limit_fraction);
      ++count;
    }
    if (count < 2) continue;
    means.push_back(
        fmt::format("{:.0f}% in {}", 100 * std::exp(logs / count), info.name));
  }
  return means;
}

}  // namespace

void PrintWinners(std::span<const Winner> winners) {
  std::set<std::string> axes;
  for (const Winner& winner : winners) {
    for (const auto& [axis, value] : winner.candidate.config) axes.insert(axis);
  }
  std::vector<TableRow> rows = {{"workload", "dtype", "ms", "+/-", "vs default",
                                 "vs baseline", "error", "of limit", "tried",
                                 "ties", "winner"}};
  for (const Winner& winner : winners) {
    std::optional<double> gain = winner.default_time_ms;
    if (gain) *gain /= winner.time_ms;
    std::vector<std::string> values;
    for (const std::string& axis : axes) {
      const auto value = winner.candidate.config.find(axis);
      values.push_back(value == winner.candidate.config.end()
                           ? "-"
                           : ToString(value->second));
    }
    rows.push_back(
        {winner.job.workload.name, std::string(InfoOf(winner.job.dtype).name),
         Milliseconds(winner.time_ms), Margin(winner), Gain(gain),
         Gain(winner.gain_over_baseline), fmt::format("{:.1e}", winner.error),
         fmt::format("{:.0f}%", 100 * winner.limit_fraction),
         fmt::to_string(winner.candidates), fmt::to_string(winner.ties.size()),
         fmt::format("{} {}", winner.candidate.family,
                     fmt::join(values, "/"))});
  }
  PrintTable("<<>>>>>>>><", rows);
  fmt::println("\nwinner: family {}", fmt::join(axes, "/"));
  if (const auto means = MeanFractions(winners); !means.empty()) {
    fmt::println("Geometric mean of the limit: {}", fmt::join(means, ", "));
  }
}

}  // namespace attune::tuner
