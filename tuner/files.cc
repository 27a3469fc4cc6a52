#include "tuner/files.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <sstream>
#include <system_error>

#include "tuner/errors.h"
#include "tuner/text.h"

namespace attune::tuner {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxTextBytes = size_t{16} << 20;

[[noreturn]] void Fail(std::string_view action, const Path& path, int cause) {
  throw InputError("cannot {} {}: {}", action, path.string(),
                   std::strerror(cause));
}

}  // namespace

std::ifstream OpenForReading(const Path& path, double max_mib) {
  std::ifstream file(path, std::ios::binary);
  if (!file) Fail("read", path, errno);
  if (fs::is_directory(path)) Fail("read", path, EISDIR);
  if (fs::is_regular_file(path) && fs::file_size(path) > max_mib * (1 << 20)) {
    throw InputError("{} is larger than {} MiB", path.string(), max_mib);
  }
  return file;
}

std::string ReadBytes(const Path& path) {
  std::ostringstream bytes;
  bytes << OpenForReading(path).rdbuf();
  return std::move(bytes).str();
}

void ForEachLine(const Path& path, double max_mib,
                 const std::function<void(std::string_view, int)>& visit) {
  std::ifstream file = OpenForReading(path, max_mib);
  const auto line = std::make_unique_for_overwrite<char[]>(kMaxTextBytes + 1);
  int number = 1;
  for (; file.getline(line.get(), kMaxTextBytes + 1); ++number) {
    visit({line.get(), static_cast<size_t>(file.gcount() - !file.eof())},
          number);
  }
  if (file.bad()) Fail("read", path, errno);
  if (!file.eof())
    throw InputError("{}:{}: the line is longer than 16 MiB", path.string(),
                     number);
}

std::string ReadText(const Path& path) {
  std::ifstream file = OpenForReading(path);
  std::string text;
  for (char c = 0; file.get(c); text += c) {
    if (text.size() == kMaxTextBytes) {
      throw InputError("{} is larger than 16 MiB", path.string());
    }
    if (c == '\0') throw InputError("{} is not UTF-8 text", path.string());
  }
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

std::string HashOfFile(const Path& path) { return HashOf(ReadBytes(path)); }

Path UserCacheFolder() {
  const char* caches = std::getenv("XDG_CACHE_HOME");
  if (caches && *caches != '\0')
    return std::filesystem::absolute(caches) / "attune";
  const char* home = std::getenv("HOME");
  if (!home) throw InputError("set XDG_CACHE_HOME or HOME, for Attune's cache");
  return Path(home) / ".cache" / "attune";
}

void RequireWritable(const Path& path) {
  const Path folder = path.has_parent_path() ? path.parent_path() : ".";
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) Fail("write", path, error.value());
  if (!path.has_filename() || fs::is_directory(path, error)) {
    Fail("write", path, EISDIR);
  }
  if (access((fs::exists(path) ? path : folder).c_str(), W_OK) != 0) {
    Fail("write", path, errno);
  }
}

void ReplaceFile(const Path& path, std::string_view contents) {
  RequireWritable(path);
  const auto write = [contents](const Path& to) {
    std::ofstream file(to, std::ios::binary);
    file << contents;
    file.close();
    return file.good();
  };
  // Renaming would replace a pipe or a device, not write to it.
  if (fs::exists(path) && !fs::is_regular_file(path)) {
    if (!write(path)) Fail("write", path, errno);
    return;
  }
  const Path target = fs::weakly_canonical(path);
  const Path draft = fmt::format("{}.{}.tmp", target.string(), getpid());
  if (!write(draft) || std::rename(draft.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    std::remove(draft.c_str());
    Fail("write", path, cause);
  }
}

}  // namespace attune::tuner
