// The JSON forms that results files and --json share.

#ifndef ATTUNE_TUNER_JSON_H_
#define ATTUNE_TUNER_JSON_H_

#include <string>

#include "nlohmann/json.hpp"
#include "tuner/records.h"

namespace attune::tuner {

using Json = nlohmann::ordered_json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Machine, backend, device,
                                                threads, pinned_cpus, targets,
                                                last_level_cache_bytes, system,
                                                limit_note, details)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BuildInfo, version, commit, kernel_hash,
                                   compiler, flags, highway)

// On one line. Bytes that are not UTF-8 are replaced.
std::string Dump(const Json& json);

// To five digits, which is more than any timing holds.
double Rounded(double value);

Json ToJson(const Value& value);
// Family and config.
Json ToJson(const Candidate& candidate);
// Name, workload and dtype.
Json ToJson(const Job& job);
// Without the samples.
Json ToJson(const Winner& winner, const Machine& machine);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_JSON_H_
