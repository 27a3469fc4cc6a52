// The key=value fields of a spec. Bad ones throw an InputError.

#ifndef ATTUNE_TUNER_SPEC_FIELDS_H_
#define ATTUNE_TUNER_SPEC_FIELDS_H_

#include <map>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "tuner/spelling.h"

namespace attune::tuner {

// A whole number, which a final "k" multiplies by 1024.
int ParseCount(std::string_view key, std::string_view text, int low, int high);

// Each getter returns `absent` for a missing key. Refers to the spec's text.
class Fields {
 public:
  explicit Fields(std::string_view spec);

  auto Keys() const { return std::views::keys(values_); }
  bool Has(std::string_view key) const { return values_.contains(key); }
  void Require(const Words& keys) const;

  std::string_view Text(std::string_view key) const;
  int Count(std::string_view key, int absent, int low, int high) const;
  std::vector<int> Lengths(std::string_view key, std::vector<int> absent,
                           int low) const;
  // Zero if absent, which to Problem means unset.
  double Real(std::string_view key, bool may_be_zero) const;
  // The index of the value among `words`; zero if absent.
  size_t Choice(std::string_view key, const Words& words) const;
  bool Flag(std::string_view key) const;

 private:
  std::map<std::string, std::string_view, std::less<>> values_;
};

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_SPEC_FIELDS_H_
