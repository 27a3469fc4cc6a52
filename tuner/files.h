// Files, with failures as InputErrors that name the path and the cause.

#ifndef ATTUNE_TUNER_FILES_H_
#define ATTUNE_TUNER_FILES_H_

#include <cmath>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <string_view>

namespace attune::tuner {

using Path = std::filesystem::path;

// A regular file that is longer than `max_mib` MiB is refused.
std::ifstream OpenForReading(const Path& path, double max_mib = INFINITY);

std::string ReadBytes(const Path& path);

// Calls visit(line, its number from 1). A line holds at most 16 MiB.
void ForEachLine(const Path& path, double max_mib,
                 const std::function<void(std::string_view, int)>& visit);

// A file that people type, of at most 16 MiB, without its byte-order mark.
std::string ReadText(const Path& path);

std::string HashOfFile(const Path& path);

// $XDG_CACHE_HOME/attune, or ~/.cache/attune.
Path UserCacheFolder();

// Creates the folders above `path`, and throws unless it can be written.
void RequireWritable(const Path& path);

// A failure leaves the old contents in place.
void ReplaceFile(const Path& path, std::string_view contents);

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_FILES_H_
