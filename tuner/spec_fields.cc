#include "tuner/spec_fields.h"

#include <algorithm>
#include <cstdint>

#include "attune/problem.h"
#include "fmt/ranges.h"
#include "tuner/text.h"

namespace attune::tuner {

int ParseCount(std::string_view key, std::string_view text, int low, int high) {
  const bool kilo = text.ends_with('k') || text.ends_with('K');
  const auto digits = ParseNumber<int>(text.substr(0, text.size() - kilo));
  const int64_t count = int64_t{digits.value_or(-1)} * (kilo ? 1024 : 1);
  if (count < low || count > high) {
    throw InputError("{} must be a whole number from {} to {}, not {:?}", key,
                     low, high, text);
  }
  return static_cast<int>(count);
}

Fields::Fields(std::string_view spec) {
  constexpr size_t kMaxFields = 100;
  for (const std::string_view field : Split(spec, ',')) {
    if (field.empty()) continue;
    if (values_.size() == kMaxFields)
      throw InputError("a spec has at most {} fields", kMaxFields);
    const size_t equals = field.find('=');
    if (equals == std::string_view::npos) {
      throw InputError("expected key=value, not {:?}", field);
    }
    const std::string key = Lower(Trim(field.substr(0, equals)));
    if (!values_.emplace(key, Trim(field.substr(equals + 1))).second) {
      throw InputError("{} is given twice", key);
    }
  }
}

void Fields::Require(const Words& keys) const {
  for (const std::string_view key : keys) {
    if (!Has(key)) throw InputError("a workload needs {}", key);
  }
}

std::string_view Fields::Text(std::string_view key) const {
  return Has(key) ? values_.find(key)->second : "";
}

int Fields::Count(std::string_view key, int absent, int low, int high) const {
  return Has(key) ? ParseCount(key, Text(key), low, high) : absent;
}

std::vector<int> Fields::Lengths(std::string_view key, std::vector<int> absent,
                                 int low) const {
  if (!Has(key)) return absent;
  std::vector<int> lengths;
  for (const std::string_view text : Split(Text(key), ':')) {
    lengths.push_back(ParseCount(key, text, low, kMaxTokens));
  }
  return lengths;
}

double Fields::Real(std::string_view key, bool may_be_zero) const {
  if (!Has(key)) return 0;
  const double value = ParseNumber<double>(Text(key)).value_or(-1);
  if ((value >= 1e-12 && value <= 1e12) || (value == 0 && may_be_zero)) {
    return value;
  }
  throw InputError("{} must be a number from 1e-12 to 1e12, not {:?}", key,
                   Text(key));
}

size_t Fields::Choice(std::string_view key, const Words& words) const {
  if (!Has(key)) return 0;
  const auto found = std::ranges::find(words, Lower(Text(key)));
  if (found != words.end()) return found - words.begin();
  throw InputError("{} must be {}, not {:?}", key, fmt::join(words, " or "),
                   Text(key));
}

bool Fields::Flag(std::string_view key) const {
  return Choice(key, {"0", "1", "false", "true"}) % 2 == 1;
}

}  // namespace attune::tuner
