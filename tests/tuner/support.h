// Scratch files, subprocesses, and checks on messages.

#ifndef ATTUNE_TESTS_TUNER_SUPPORT_H_
#define ATTUNE_TESTS_TUNER_SUPPORT_H_

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "gtest/gtest.h"
#include "tuner/files.h"

namespace attune::tuner::test {

// A new, empty folder that goes away with this object.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const Path& path() const { return path_; }
  Path operator/(const Path& name) const { return path_ / name; }

  // Creates the folders above the file, and returns its path.
  Path Write(const Path& name, std::string_view contents) const;

 private:
  Path path_;
};

std::string Contents(const Path& path);

struct Output {
  int status;
  std::string out;
  std::string err;
};

// A program in a process group of its own, as a shell starts it.
class Process {
 public:
  Process(const std::string& program, std::vector<std::string> arguments,
          const Path& folder);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  int id() const { return id_; }
  // The status is -1 if a signal ended it.
  Output Wait() const;

 private:
  TempFolder streams_;
  int id_;
};

Output RunProgram(const std::string& program,
                  std::vector<std::string> arguments, const Path& folder);

testing::AssertionResult Mentions(std::string_view text, std::string_view part);

// Whether `action` throws an InputError that mentions `cause`.
testing::AssertionResult IsRefused(const std::function<void()>& action,
                                   std::string_view cause);

}  // namespace attune::tuner::test

#endif  // ATTUNE_TESTS_TUNER_SUPPORT_H_
