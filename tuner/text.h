#ifndef ATTUNE_TUNER_TEXT_H_
#define ATTUNE_TUNER_TEXT_H_

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace attune::tuner {

std::string_view Trim(std::string_view text);
std::string Lower(std::string_view text);

// Sixteen hexadecimal digits. It tells accidents apart, not attacks.
std::string HashOf(std::string_view bytes);

// The trimmed parts, empty ones included.
std::vector<std::string_view> Split(std::string_view text, char separator);

// Nothing unless all of `text` is one number.
template <class T>
std::optional<T> ParseNumber(std::string_view text) {
  T value{};
  const auto [stop, error] =
      std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) return {};
  return value;
}

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_TEXT_H_
