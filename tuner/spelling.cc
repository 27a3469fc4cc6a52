#include "tuner/spelling.h"

#include <algorithm>
#include <numeric>
#include <string>

#include "fmt/ranges.h"
#include "tuner/text.h"

namespace attune::tuner {
namespace {

// Letters to add, drop or change, or neighbours to swap.
size_t Edits(std::string_view a, std::string_view b) {
  std::vector<size_t> older, last, row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older = std::exchange(last, row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min(
          {last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

InputError Unknown(std::string_view kind, std::string_view word,
                   std::string_view kinds, const Words& known) {
  constexpr size_t kMaxShown = 80;
  word = word.substr(0, kMaxShown);
  const auto edits = [lower = Lower(word)](std::string_view other) {
    return Edits(lower, Lower(other));
  };
  const auto nearest = std::ranges::min_element(known, {}, edits);
  const bool is_near =
      nearest != known.end() && edits(*nearest) <= (word.size() + 2) / 3;
  return InputError(
      "unknown {} {:?}; {} {} are {}", kind, word,
      is_near ? fmt::format("did you mean {}? The", *nearest) : "the", kinds,
      fmt::join(known, ", "));
}

}  // namespace attune::tuner
