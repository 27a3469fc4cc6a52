#include "tuner/settings_file.h"

#include <algorithm>
#include <cmath>

#include "tuner/json_limits.h"

namespace attune::tuner {

SettingsFile::SettingsFile(const Path& path)
    : path_(path), text_(ReadText(path)) {
  try {
    RequireModestJson(text_, /*max_keys=*/1 << 20);
    object_ = nlohmann::json::parse(text_);
  } catch (const std::exception& error) {
    // Without the library's number for it.
    std::string_view cause = error.what();
    if (cause.starts_with('[')) cause.remove_prefix(cause.find("] ") + 2);
    throw InputError("{}: {}", path.string(), cause.substr(0, 300));
  }
  if (!object_.is_object())
    throw InputError("{} must hold an object", path.string());
}

void SettingsFile::Enter(const std::string& key) {
  if (!(*this)[key].is_object()) throw ErrorAt(key, key + " must be an object");
  start_ = Find(key);
  object_ = nlohmann::json(std::move(object_[key]));
}

const nlohmann::json& SettingsFile::operator[](std::string_view key) const {
  static const nlohmann::json kAbsent;
  const auto found = object_.find(key);
  return found == object_.end() ? kAbsent : *found;
}

std::optional<double> SettingsFile::Number(std::string_view key) const {
  const nlohmann::json& value = (*this)[key];
  if (value.is_null()) return {};
  if (value.is_number() && value >= 0) return value.get<double>();
  throw ErrorAt(key, fmt::format("{} must be a number of at least 0", key));
}

std::optional<int> SettingsFile::Whole(std::string_view key, int low,
                                       int high) const {
  const nlohmann::json& value = (*this)[key];
  if (value.is_null()) return {};
  const double number = value.is_number() ? value.get<double>() : NAN;
  if (number == std::floor(number) && number >= low && number <= high)
    return static_cast<int>(number);
  throw ErrorAt(key, fmt::format("{} must be a whole number from {} to {}", key,
                                 low, high));
}

std::optional<bool> SettingsFile::Flag(std::string_view key) const {
  const nlohmann::json& value = (*this)[key];
  if (value.is_null()) return {};
  if (value.is_boolean()) return value.get<bool>();
  throw ErrorAt(key, fmt::format("{} must be true or false", key));
}

size_t SettingsFile::Find(std::string_view key) const {
  return text_.find(fmt::format("\"{}\"", key), start_);
}

InputError SettingsFile::ErrorAt(std::string_view key,
                                 std::string_view cause) const {
  const size_t place = Names(key) ? Find(key) : std::string::npos;
  if (place == std::string::npos)
    return InputError("{}: {}", path_.string(), cause);
  return InputError("{}:{}: {}", path_.string(),
                    1 + std::count(text_.data(), &text_[place], '\n'), cause);
}

}  // namespace attune::tuner
