#include "tuner/results.h"

#include <algorithm>
#include <cctype>
#include <limits>
#include <tuple>

#include "tuner/dtypes.h"
#include "tuner/errors.h"
#include "tuner/json.h"
#include "tuner/json_limits.h"
#include "tuner/workload_spec.h"

namespace attune::tuner {
namespace {

constexpr double kMaxMib = 4096;
constexpr std::string_view kRecordStart = R"({"type":")";

RunRecord ParseRun(const Json& record) {
  const int format = record.at("format");
  if (format != kResultsFormat) {
    throw InputError("format {} needs a newer Attune; this one reads format {}",
                     format, kResultsFormat);
  }
  return {.id = record.at("run"),
          .started = record.at("started"),
          .machine = record.at("machine"),
          .build = record.at("build"),
          .method = record.at("method"),
          .strategy = record.at("strategy"),
          .seed = record.at("seed"),
          .request = record.value("request", "")};
}

Value ParseValue(std::string_view axis, const Json& json) {
  if (json.is_string()) return json.get<std::string>();
  if (const auto number = ParseNumber<int>(Dump(json))) return *number;
  throw InputError("{:?} must be a name or a whole number, not {}", axis,
                   Dump(json));
}

Candidate CandidateOf(const Json& record) {
  Candidate candidate{record.at("family"), {}};
  for (const auto& [axis, value] : record.at("config").items()) {
    candidate.config[axis] = ParseValue(axis, value);
  }
  return candidate;
}

Job ParseJob(const Json& record) {
  Job job{ParseWorkload(record.at("workload").get<std::string>()),
          ParseDType(record.at("kv_dtype").get<std::string>())};
  job.workload.name = record.at("name");
  job.workload.data = record.value("data", "");
  return job;
}

std::optional<double> NumberOrNull(const Json& json) {
  if (json.is_null()) return {};
  return json.get<double>();
}

double ParseError(const Json& record) {
  return NumberOrNull(record.at("error"))
      .value_or(std::numeric_limits<double>::infinity());
}

void RequireTimes(const std::vector<double>& times_ms) {
  for (const double ms : times_ms) {
    if (!(ms >= 0 && ms < 1e12)) throw InputError("nothing takes {} ms", ms);
  }
}

TrialRecord ParseTrial(const Json& record) {
  TrialRecord trial{.candidate = CandidateOf(record),
                    .verdict = {.error = ParseError(record),
                                .fault = record.value("fault", ""),
                                .pruned = record.at("outcome") == "pruned",
                                .fatal = record.value("fatal", false)},
                    .heat = record.at("heat"),
                    .seconds = record.at("samples_ms"),
                    .cost = record.value("cost_ms", 0.0) / 1000};
  RequireTimes(trial.seconds);
  for (double& sample : trial.seconds) sample /= 1000;
  return trial;
}

Winner ParseWinner(const Json& record) {
  const auto samples = [&](const char* key) {
    return record.value(key, std::vector<double>());
  };
  Winner winner;
  winner.job = ParseJob(record);
  winner.candidate = CandidateOf(record);
  winner.error = ParseError(record);
  winner.time_ms = record.at("time_ms");
  winner.default_time_ms = NumberOrNull(record.at("default_time_ms"));
  winner.limit_fraction = record.at("limit_fraction");
  winner.gain_over_baseline = NumberOrNull(record.at("gain_over_baseline"));
  winner.candidates = record.at("candidates");
  winner.rejected = record.at("rejected");
  winner.pruned = record.value("pruned", 0);
  winner.space_size = record.at("space_size");
  for (const Json& tie : record.value("ties", Json::array())) {
    winner.ties.push_back(CandidateOf(tie));
  }
  winner.reused = record.value("reused", 0);
  winner.reused_from = record.value("reused_from", "");
  winner.repeated_samples = record.value("repeated_samples", 0);
  winner.disturbed_samples = record.value("disturbed_samples", 0);
  winner.kernel_seconds = record.value("kernel_seconds", 0.0);
  const Json stages = record.value("stages_ms", Json::object());
  for (const auto& [stage, ms] : stages.items())
    winner.stages_ms.emplace_back(stage, ms);
  winner.samples_ms = samples("samples_ms");
  winner.default_samples_ms = samples("default_samples_ms");
  winner.floor_samples_ms = samples("floor_samples_ms");
  winner.reference_samples_ms = samples("reference_samples_ms");
  winner.conditions = record.value("conditions", winner.conditions);
  RequireTimes(winner.samples_ms);
  RequireTimes({winner.time_ms, winner.default_time_ms.value_or(1)});
  if (!winner.samples_ms.empty())
    winner.interval_ms = MedianInterval(winner.samples_ms);
  return winner;
}

void AddRecord(const Json& record, std::vector<RunResults>& runs) {
  const Json& type = record.at("type");
  if (type == "run") {
    runs.push_back({ParseRun(record), {}});
    return;
  }
  // Sweeps that ran at once have their lines mixed.
  const auto run = std::find_if(runs.rbegin(), runs.rend(), [&](const auto& r) {
    return record.at("run") == r.run.id;
  });
  if (run == runs.rend()) throw InputError("its run has no record");
  if (type == "winner") {
    run->winners.push_back(ParseWinner(record));
  } else if (type == "job") {
    run->jobs[record.at("job")].job = ParseJob(record);
  } else if (type == "trial") {
    const auto job = run->jobs.find(record.at("job"));
    if (job != run->jobs.end())
      job->second.trials.push_back(ParseTrial(record));
  }
}

// Whether the line is the start of a record whose writer was cut off.
bool IsTorn(std::string_view line) {
  try {
    return Json::parse(line).is_discarded();
  } catch (const Json::parse_error& error) {
    return error.byte > line.size();
  }
}

void AddLine(std::string_view text, std::vector<RunResults>& runs) {
  // A power cut can leave zeros where a line was to be.
  const std::string_view line = Trim(text.substr(0, text.find('\0')));
  if (line.empty() && (!runs.empty() || Trim(text).empty())) return;
  RequireModestJson(line);
  const Json record = Json::parse(line, nullptr, /*allow_exceptions=*/false);
  const bool is_ours = line.starts_with(kRecordStart) ||
                       (line.starts_with('{') &&
                        (!runs.empty() || kRecordStart.starts_with(line)));
  if (record.is_discarded() && is_ours) {
    if (IsTorn(line)) return;
    throw InputError("the line is damaged");
  }
  if (!record.is_object() || !record.contains("type") ||
      !record.contains("run")) {
    throw InputError("this is no Attune results record");
  }
  AddRecord(record, runs);
}

}  // namespace

std::string ConditionsOf(const RunRecord& run) {
  BuildInfo build = run.build;
  build.commit = "";  // The kernels' hash tells which commits matter.
  return Dump({Json(run.machine), Json(build), run.method});
}

std::string Slug(std::string_view text) {
  std::string slug;
  for (const unsigned char c : Lower(text)) {
    if (std::isalnum(c)) {
      slug += static_cast<char>(c);
    } else if (!slug.empty() && !slug.ends_with('-')) {
      slug += '-';
    }
  }
  if (slug.ends_with('-')) slug.pop_back();
  return slug;
}

Path DefaultResultsPath(const Machine& machine) {
  return Path("results") / Slug(machine.device) / "tuned.jsonl";
}

bool IsPeersFile(const Path& path) {
  return path.native().ends_with(kPeersSuffix);
}

bool IsResultsFile(const Path& path) {
  return path.extension() == ".jsonl" && !IsPeersFile(path);
}

bool HoldsResults(const Path& path) {
  std::ifstream file = OpenForReading(path);
  std::string start(4096, '\0');
  (file >> std::ws).getline(start.data(), std::ssize(start));
  return start.starts_with(kRecordStart) || start.contains(R"("run")");
}

std::vector<RunResults> ReadResults(const Path& path) {
  std::vector<RunResults> runs;
  ForEachLine(path, kMaxMib, [&](std::string_view text, int number) {
    try {
      AddLine(text, runs);
    } catch (const std::exception& error) {
      throw InputError("{}:{}: {}", path.string(), number, error.what());
    }
  });
  return runs;
}

Candidate ParseCandidate(std::string_view json) {
  return CandidateOf(Json::parse(json));
}

void SortByAge(std::vector<RunResults>& runs) {
  std::ranges::sort(runs, {}, [](const RunResults& results) {
    return std::tie(results.run.started, results.run.id);
  });
}

}  // namespace attune::tuner
