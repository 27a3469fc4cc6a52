#include "tuner/json.h"

#include "tuner/dtypes.h"
#include "tuner/text.h"
#include "tuner/workload_spec.h"

namespace attune::tuner {

std::string Dump(const Json& json) {
  return json.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/false,
                   Json::error_handler_t::replace);
}

double Rounded(double value) {
  return ParseNumber<double>(fmt::format("{:.5g}", value)).value_or(value);
}

Json ToJson(const Value& value) {
  return std::visit([](const auto& v) { return Json(v); }, value);
}

Json ToJson(const Candidate& candidate) {
  Json config = Json::object();
  for (const auto& [axis, value] : candidate.config) {
    config[axis] = ToJson(value);
  }
  return {{"family", candidate.family}, {"config", config}};
}

Json ToJson(const Job& job) {
  Json json = {{"name", job.workload.name},
               {"workload", FormatWorkload(job.workload)},
               {"kv_dtype", InfoOf(job.dtype).name}};
  if (!job.workload.data.empty()) json["data"] = job.workload.data;
  return json;
}

Json ToJson(const Winner& winner, const Machine& machine) {
  const auto or_null = [](std::optional<double> value) {
    return value ? Json(Rounded(*value)) : Json();
  };
  Json ties = Json::array();
  for (const Candidate& tie : winner.ties) ties.push_back(ToJson(tie));
  const auto [low, high, confidence] = winner.interval_ms;
  Json json = ToJson(winner.job);
  json["backend"] = machine.backend;
  json.update(ToJson(winner.candidate));
  json.update({{"time_ms", Rounded(winner.time_ms)},
               {"interval_ms", {Rounded(low), Rounded(high)}},
               {"confidence", Rounded(confidence)},
               {"default_time_ms", or_null(winner.default_time_ms)},
               {"gain_over_baseline", or_null(winner.gain_over_baseline)},
               {"error", Rounded(winner.error)},
               {"limit_fraction", Rounded(winner.limit_fraction)},
               {"candidates", winner.candidates},
               {"rejected", winner.rejected},
               {"pruned", winner.pruned},
               {"space_size", winner.space_size},
               {"reused", winner.reused},
               {"repeated_samples", winner.repeated_samples},
               {"disturbed_samples", winner.disturbed_samples},
               {"kernel_seconds", Rounded(winner.kernel_seconds)},
               {"ties", ties}});
  for (const auto& [stage, ms] : winner.stages_ms)
    json["stages_ms"][stage] = Rounded(ms);
  if (!winner.reused_from.empty()) json["reused_from"] = winner.reused_from;
  return json;
}

}  // namespace attune::tuner
