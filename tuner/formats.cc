#include "tuner/formats.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "fmt/ranges.h"
#include "tuner/errors.h"
#include "tuner/json.h"
#include "tuner/workload_spec.h"

namespace attune::tuner {
namespace {

// What one row or entry is about.
struct Subject {
  const MachineFindings* machine;
  const Finding* finding;
  const RunRecord* run;
  const Candidate* candidate;
  Tried tried = {};
};

std::vector<Subject> Winners(std::span<const MachineFindings> machines) {
  std::vector<Subject> subjects;
  for (const MachineFindings& machine : machines) {
    for (const Finding& finding : machine.findings) {
      if (const Attempt& attempt = finding.Standing(); attempt.winner) {
        subjects.push_back(
            {&machine, &finding, attempt.run, &attempt.winner->candidate});
      }
    }
  }
  if (subjects.empty()) throw InputError("the results hold no winner");
  return subjects;
}

std::vector<Subject> Candidates(std::span<const MachineFindings> machines) {
  std::vector<Subject> subjects;
  for (const MachineFindings& machine : machines) {
    for (const Finding& finding : machine.findings) {
      for (const Tried& tried : finding.Standing().tried) {
        subjects.push_back(
            {&machine, &finding, tried.run, &tried.trial->candidate, tried});
      }
    }
  }
  if (subjects.empty()) throw InputError("the results hold no trial");
  return subjects;
}

std::string CsvText(std::string_view text) {
  // A spreadsheet would run these as formulas, quoted or not.
  const bool is_formula = text.find_first_of("=+-@\t\r") == 0 ||
                          Trim(text).find_first_of("=+-@") == 0;
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::string CsvNumber(std::optional<double> number) {
  return number && std::isfinite(*number) ? fmt::format("{:.6g}", *number) : "";
}

std::string CsvSetting(const Settings& config, const std::string& axis) {
  const auto found = config.find(axis);
  if (found == config.end()) return "";
  const std::string text = ToString(found->second);
  return found->second.index() == 0 ? text : CsvText(text);
}

using Cells = std::vector<std::string>;

// The job and the family, then `own` columns, then one for each axis.
std::string Csv(const std::vector<Subject>& subjects, std::string_view own,
                Cells (*own_cells)(const Subject&)) {
  std::set<std::string> axes;
  for (const Subject& subject : subjects) {
    for (const auto& [axis, value] : subject.candidate->config)
      axes.insert(axis);
  }
  std::string csv = fmt::format(
      "name,kv_dtype,device,threads,backend,commit,started,workload,family,{}",
      own);
  for (const std::string& axis : axes) csv += ',' + CsvText(axis);
  for (const Subject& subject : subjects) {
    const RunRecord& run = *subject.run;
    const Finding& finding = *subject.finding;
    csv += fmt::format(
        "\r\n{},{},{},{},{},{},{},{},{},{}", CsvText(finding.name),
        finding.dtype(), CsvText(run.machine.device), run.machine.threads,
        CsvText(run.machine.backend), CsvText(run.build.commit),
        CsvText(run.started), CsvText(FormatWorkload(finding.job.workload)),
        CsvText(subject.candidate->family), fmt::join(own_cells(subject), ","));
    for (const std::string& axis : axes)
      csv += ',' + CsvSetting(subject.candidate->config, axis);
  }
  // Excel takes a file for UTF-8 only with the mark, which trips some scripts.
  const bool is_ascii =
      std::ranges::all_of(csv, [](unsigned char c) { return c < 0x80; });
  return (is_ascii ? "" : "\xEF\xBB\xBF") + csv + "\r\n";
}

Cells WinnerCells(const Subject& subject) {
  const Winner& winner = *subject.finding->winner();
  const Work work = WorkOf(winner.job);
  const bool has_interval = !winner.samples_ms.empty();
  return {CsvNumber(winner.time_ms),
          has_interval ? CsvNumber(winner.interval_ms.low) : "",
          has_interval ? CsvNumber(winner.interval_ms.high) : "",
          CsvNumber(winner.default_time_ms),
          CsvNumber(winner.error),
          CsvNumber(winner.limit_fraction),
          CsvNumber(work.flops / winner.time_ms / 1e6),
          CsvNumber(work.bytes / winner.time_ms / 1e6),
          std::to_string(winner.candidates),
          std::to_string(winner.rejected),
          std::to_string(winner.pruned)};
}

Cells TrialCells(const Subject& subject) {
  const Verdict& verdict = subject.tried.trial->verdict;
  return {std::string(OutcomeOf(verdict)),
          verdict.ok() ? CsvNumber(subject.tried.Milliseconds()) : "",
          CsvNumber(verdict.error), CsvText(verdict.fault)};
}

// A wrong output has an error to show. One that failed otherwise has none.
const char* T4Invalidity(const Verdict& verdict) {
  if (verdict.ok()) return "correct";
  if (verdict.pruned) return "constraints";
  return std::isfinite(verdict.error) && !verdict.fatal ? "correctness"
                                                        : "runtime";
}

Json T4Result(const Subject& subject, Json configuration) {
  const TrialRecord& trial = *subject.tried.trial;
  configuration["family"] = trial.candidate.family;
  for (const auto& [axis, value] : trial.candidate.config)
    configuration[axis] = ToJson(value);
  Json runtimes = Json::array();
  for (const double seconds : trial.seconds)
    runtimes.push_back(Rounded(1000 * seconds));
  Json measurements = Json::array();
  const auto measure = [&](const char* name, double value, const char* unit) {
    Json& measurement = measurements.emplace_back();
    measurement["name"] = name;
    measurement["value"] = value;
    measurement["unit"] = unit;
  };
  if (trial.verdict.ok())
    measure("time", Rounded(subject.tried.Milliseconds()), "ms");
  if (std::isfinite(trial.verdict.error))
    measure("error", trial.verdict.error, "");

  Json result;
  result["timestamp"] = subject.run->started;
  result["configuration"] = std::move(configuration);
  result["times"]["runtimes"] = std::move(runtimes);
  result["invalidity"] = T4Invalidity(trial.verdict);
  result["correctness"] = trial.verdict.ok() ? 1 : 0;
  result["measurements"] = std::move(measurements);
  result["objectives"].push_back("time");
  if (!trial.verdict.ok()) result["fault"] = trial.verdict.fault;
  return result;
}

// A repetition for each sample, which compare.py's U test needs, and a median.
void AddBenchmarks(const Winner& winner, const std::string& name, int family,
                   std::vector<std::string>& benchmarks) {
  const std::vector<double> samples = winner.samples_ms.empty()
                                          ? std::vector{winner.time_ms}
                                          : winner.samples_ms;
  const auto add = [&](double time_ms, const Json& rest) {
    // The times are the clock's. compare.py fails without a CPU time.
    Json benchmark = {{"name", name},
                      {"family_index", family},
                      {"per_family_instance_index", 0},
                      {"run_name", name},
                      {"run_type", "iteration"},
                      {"repetitions", samples.size()},
                      {"threads", 1},
                      {"iterations", 1},
                      {"real_time", time_ms},
                      {"cpu_time", time_ms},
                      {"time_unit", "ms"},
                      {"label", ToString(winner.candidate)}};
    benchmark.update(rest);
    benchmarks.push_back(Dump(benchmark));
  };
  for (size_t i = 0; i < samples.size(); ++i)
    add(samples[i], {{"repetition_index", i}});
  add(winner.time_ms, {{"name", name + "_median"},
                       {"run_type", "aggregate"},
                       {"aggregate_name", "median"},
                       {"aggregate_unit", "time"},
                       {"iterations", samples.size()}});
}

// Valid JSON with a line for each element, which suits diff and grep.
std::string WholeDocument(const Json& head, const char* key,
                          const std::vector<std::string>& elements) {
  std::string text = Dump(head);
  text.pop_back();
  return fmt::format("{},\"{}\":[\n{}\n]}}\n", text, key,
                     fmt::join(elements, ",\n"));
}

}  // namespace

std::string RenderCsv(std::span<const MachineFindings> machines) {
  return Csv(Winners(machines),
             "time_ms,low_ms,high_ms,default_time_ms,error,limit_fraction,"
             "gflop_per_s,kv_gb_per_s,candidates,rejected,pruned",
             WinnerCells);
}

std::string RenderTrialsCsv(std::span<const MachineFindings> machines) {
  return Csv(Candidates(machines), "outcome,time_ms,error,fault", TrialCells);
}

std::string RenderT4(std::span<const MachineFindings> machines) {
  const std::vector<Subject> subjects = Candidates(machines);
  const bool is_one_space = subjects.front().finding == subjects.back().finding;
  const auto space_of = [](const Subject& subject) -> Json {
    return {{"machine", subject.machine->name},
            {"workload", subject.finding->name},
            {"kv_dtype", subject.finding->dtype()}};
  };
  Json metadata = is_one_space ? space_of(subjects.front()) : Json::object();
  metadata["timeunit"] = "milliseconds";
  std::vector<std::string> results;
  results.reserve(subjects.size());
  for (const Subject& subject : subjects) {
    results.push_back(
        Dump(T4Result(subject, is_one_space ? Json() : space_of(subject))));
  }
  return WholeDocument({{"schema_version", "1.0.0"}, {"metadata", metadata}},
                       "results", results);
}

std::string RenderGbench(std::span<const MachineFindings> machines) {
  const std::vector<Subject> subjects = Winners(machines);
  std::vector<std::string> benchmarks;
  int family = 0;
  for (const auto& [machine, finding, run, candidate, tried] : subjects) {
    // As attune_bench names it, so that the two can be compared.
    std::string name =
        fmt::format("{}/{}/manual_time", finding->name, finding->dtype());
    if (machines.size() > 1) name = fmt::format("{}/{}", machine->name, name);
    AddBenchmarks(*finding->winner(), name, family++, benchmarks);
  }

  const RunRecord& latest =
      *std::ranges::max(subjects, {}, [](const Subject& subject) {
         return subject.run->started;
       }).run;
  Json context = {{"date", latest.started},
                  {"executable", "attune"},
                  {"json_schema_version", 1}};
  if (machines.size() == 1) {
    context.update({{"device", latest.machine.device},
                    {"num_cpus", latest.machine.threads},
                    {"commit", latest.build.commit}});
  }
  return WholeDocument({{"context", context}}, "benchmarks", benchmarks);
}

}  // namespace attune::tuner
