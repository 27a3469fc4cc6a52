#include "tuner/cli/winner_table.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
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
    std::vector<double> fractions;
    for (const Winner& winner : winners) {
      if (winner.job.dtype == info.dtype)
        fractions.push_back(winner.limit_fraction);
    }
    if (fractions.size() < 2) continue;
    means.push_back(fmt::format("{:.0f}% in {}", 100 * GeometricMean(fractions),
                                info.name));
  }
  return means;
}

void PrintStages(std::span<const Winner> winners) {
  std::vector<TableRow> rows = {{"layer", "dtype", "qkv ms", "append ms",
                                 "attention ms", "out ms", "us a token"}};
  for (const Winner& winner : winners) {
    if (winner.stages_ms.size() != 4) continue;
    TableRow& row = rows.emplace_back(TableRow{
        winner.job.workload.name, std::string(InfoOf(winner.job.dtype).name)});
    for (const auto& [stage, ms] : winner.stages_ms)
      row.push_back(Milliseconds(ms));
    row.push_back(Milliseconds(1000 * winner.time_ms /
                               PartsOf(winner.job).front().product().tokens));
  }
  if (rows.size() == 1) return;
  fmt::println("");
  PrintTable("<<>>>>>", rows);
}

}  // namespace

void PrintWinners(std::span<const Winner> asked,
                  std::span<const Winner> parts) {
  std::vector<Winner> winners(std::from_range, asked);
  winners.append_range(parts);
  // A layer's config is that of its parts, which have rows of their own.
  std::map<Op, std::set<std::string>> axes;
  for (const Winner& winner : winners) {
    if (winner.job.workload.op == Op::kLayer) continue;
    axes[winner.job.workload.op].insert_range(
        std::views::keys(winner.candidate.config));
  }
  std::vector<TableRow> rows = {{"workload", "dtype", "ms", "+/-", "vs default",
                                 "vs baseline", "error", "of limit", "tried",
                                 "ties", "winner"}};
  for (const Winner& winner : winners) {
    std::optional<double> gain = winner.default_time_ms;
    if (gain) *gain /= winner.time_ms;
    std::vector<std::string> values;
    for (const std::string& axis : axes[winner.job.workload.op]) {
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
                     winner.job.workload.op == Op::kLayer
                         ? "of its parts"
                         : fmt::to_string(fmt::join(values, "/")))});
  }
  PrintTable("<<>>>>>>>><", rows);
  fmt::println("");
  for (const auto& [op, names] : axes) {
    if (names.empty()) continue;
    fmt::println("winner: {} {}", op == Op::kAttention ? "family" : NameOf(op),
                 fmt::join(names, "/"));
  }
  if (const auto means = MeanFractions(asked); !means.empty()) {
    fmt::println("Geometric mean of the limit: {}", fmt::join(means, ", "));
  }
  PrintStages(winners);
}

}  // namespace attune::tuner
