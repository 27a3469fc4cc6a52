// Speed against error for each KV dtype, and time against context length.

#include <algorithm>
#include <set>

#include "plots/answers.h"
#include "tuner/workload_spec.h"

namespace attune::plots {
namespace {

Row RowOf(Field first, const Finding& finding) {
  return {std::move(first),
          {"workload", finding.name},
          {"dtype", std::string(finding.dtype())},
          {"ms", finding.winner()->time_ms}};
}

Part SpeedAgainstError(const Evidence& evidence) {
  const auto bound = [](const Finding* finding) {
    return tuner::InfoOf(finding->job.dtype).error_bound;
  };
  // One dtype serves all workloads, or their points would not compare.
  std::map<DType, int> counts;
  for (const Finding* finding : evidence.won) ++counts[finding->job.dtype];
  const Finding* const model =
      std::ranges::min(evidence.won, {}, [&](const Finding* finding) {
        return std::pair(-counts[finding->job.dtype], bound(finding));
      });
  std::map<std::string, double> base_ms;
  for (const Finding* finding : evidence.won) {
    if (finding->job.dtype == model->job.dtype)
      base_ms[finding->name] = finding->winner()->time_ms;
  }

  Figure figure{"error", "Speed against error",
                fmt::format("{}. Speed over that in {}. A line joins one "
                            "workload's KV dtypes.",
                            evidence.machine.name, model->dtype())};
  for (const Finding* finding : evidence.won) {
    const Winner& winner = *finding->winner();
    // A logarithmic scale has no place for zero.
    if (!base_ms.contains(finding->name) || !(winner.error > 0)) continue;
    Row& row =
        figure.rows.emplace_back(RowOf({"error", winner.error}, *finding));
    row.emplace_back("gain", base_ms[finding->name] / winner.time_ms);
  }
  std::string text = "The error is the winner's, against the float64 oracle.";
  if (counts.size() == 1) text += " Sweep with --kv-dtype to compare dtypes.";
  if (const size_t left = evidence.won.size() - figure.rows.size()) {
    text += fmt::format(" Left out, for no time in {} or an error of 0: {}.",
                        model->dtype(), left);
  }
  return {text, {figure}};
}

int ContextOf(const Finding& finding) {
  return tuner::Longest(finding.job.problem(), &Sequence::kv_len);
}

// Equal for workloads that differ only in the length of their context. In a
// prefill the queries grow with it.
std::string SeriesOf(tuner::Workload workload) {
  std::string queries;
  for (Sequence& sequence : workload.sequences) {
    queries += sequence.q_len == sequence.kv_len && sequence.q_len > 1
                   ? " all"
                   : fmt::format(" {}", sequence.q_len);
    sequence = {.q_len = 1, .kv_len = 1, .prefix = sequence.prefix};
  }
  return FormatWorkload(workload) + queries;
}

// The words that the names share, such as "llama3-8b-decode-*".
std::string SharedName(const std::vector<const Finding*>& series) {
  const std::string& first = series.front()->name;
  size_t shared = first.size();
  for (const Finding* finding : series) {
    shared = std::min<size_t>(
        shared,
        std::ranges::mismatch(first, finding->name).in1 - first.begin());
  }
  const size_t end = first.substr(0, shared).find_last_of("-_ ");
  return end == first.npos ? first + " and others"
                           : first.substr(0, end + 1) + "*";
}

Part TimeAgainstContext(const Evidence& evidence) {
  std::map<std::string, std::vector<const Finding*>> by_series;
  for (const Finding* finding : evidence.won) {
    if (finding->job.workload.IsProduct()) continue;
    by_series[SeriesOf(finding->job.workload)].push_back(finding);
  }

  Figure figure{"context", "Time against context length",
                evidence.machine.name +
                    ". A line joins workloads that differ in nothing else."};
  std::vector<Row> loners;
  std::set<std::string> panels;
  for (const auto& [key, series] : by_series) {
    const bool is_line = std::ranges::any_of(series, [&](const Finding* other) {
      return ContextOf(*other) != ContextOf(*series.front());
    });
    std::string panel = is_line ? SharedName(series) : "Swept at one length";
    if (is_line && !panels.insert(panel).second)
      panel = series.front()->name + " and others";
    for (const Finding* finding : series) {
      Row& row = (is_line ? figure.rows : loners)
                     .emplace_back(RowOf({"panel", panel}, *finding));
      row.emplace_back("keys", 1.0 * ContextOf(*finding));
      row.emplace_back("line", key);
      row.emplace_back("alone", is_line ? 0.0 : 1.0);
    }
  }
  const char* const text =
      panels.empty()
          ? "No workload was swept at two lengths of context, so there are no "
            "lines below."
          : "";
  std::ranges::move(loners, std::back_inserter(figure.rows));
  return {text, InPages(figure, /*per_page=*/12)};
}

}  // namespace

Answer WhatIsTraded(const Evidence& evidence) {
  if (evidence.won.empty()) return {{"No workload has a winner."}};
  return {SpeedAgainstError(evidence), TimeAgainstContext(evidence)};
}

}  // namespace attune::plots
