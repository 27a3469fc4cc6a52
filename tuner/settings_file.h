// A JSON object that people save or type, such as a config.json.

#ifndef ATTUNE_TUNER_SETTINGS_FILE_H_
#define ATTUNE_TUNER_SETTINGS_FILE_H_

#include <optional>
#include <string>
#include <string_view>

#include "nlohmann/json.hpp"
#include "tuner/errors.h"
#include "tuner/files.h"

namespace attune::tuner {

// What is wrong becomes an InputError that names the file and the line.
class SettingsFile {
 public:
  explicit SettingsFile(const Path& path);

  // Goes on within this key's object.
  void Enter(const std::string& key);

  const nlohmann::json& object() const { return object_; }
  bool Names(std::string_view key) const { return object_.contains(key); }
  // Null if it is absent.
  const nlohmann::json& operator[](std::string_view key) const;

  // Nothing if it is absent or null.
  std::optional<double> Number(std::string_view key) const;  // At least 0.
  std::optional<int> Whole(std::string_view key, int low, int high) const;
  std::optional<bool> Flag(std::string_view key) const;

  InputError ErrorAt(std::string_view key, std::string_view cause) const;

 private:
  size_t Find(std::string_view key) const;

  Path path_;
  std::string text_;
  size_t start_ = 0;  // Of the object, in the text.
  nlohmann::json object_;
};

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_SETTINGS_FILE_H_
