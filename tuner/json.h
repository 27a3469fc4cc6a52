// The JSON forms that results files and --json share.

#ifndef ATTUNE_TUNER_JSON_H_
#define ATTUNE_TUNER_JSON_H_

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "nlohmann/json.hpp"
#include "tuner/errors.h"
#include "tuner/records.h"

namespace attune::tuner {

template <class T, class = void>
struct JsonSerializer : nlohmann::adl_serializer<T> {};

// The library's own would cut a fraction or a large number short.
template <std::integral T>
  requires(!std::same_as<T, bool>)
struct JsonSerializer<T> {
  static void to_json(auto& json, T number) { nlohmann::to_json(json, number); }

  static void from_json(const auto& json, T& number) {
    const auto take = [&](const auto* whole) {
      if (!whole || !std::in_range<T>(*whole)) return false;
      number = static_cast<T>(*whole);
      return true;
    };
    if (!(json.is_number_unsigned()
              ? take(json.template get_ptr<const uint64_t*>())
              : take(json.template get_ptr<const int64_t*>())))
      throw InputError("{} is no whole number, or is too large", json.dump());
  }
};

using Json = nlohmann::basic_json<nlohmann::ordered_map, std::vector,
                                  std::string, bool, int64_t, uint64_t, double,
                                  std::allocator, JsonSerializer>;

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
