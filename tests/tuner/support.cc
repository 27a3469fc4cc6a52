#include "tests/tuner/support.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <system_error>

#include "tuner/errors.h"

namespace attune::tuner::test {

namespace fs = std::filesystem;

TempFolder::TempFolder() {
  std::string name = fs::temp_directory_path() / "attune-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), name);
  }
  path_ = name;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Path TempFolder::Write(const Path& name, std::string_view contents) const {
  Path path = path_ / name;
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << contents;
  return path;
}

std::string Contents(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

Process::Process(const std::string& program, std::vector<std::string> arguments,
                 const Path& folder) {
  arguments.insert(arguments.begin(), program);
  std::vector<char*> argv(arguments.size() + 1);
  std::ranges::transform(arguments, argv.begin(),
                         [](std::string& word) { return word.data(); });
  const Path out = streams_ / "out";
  const Path err = streams_ / "err";
  id_ = fork();
  if (id_ == 0) {
    setpgid(0, 0);
    std::signal(SIGINT, SIG_DFL);
    dup2(creat(out.c_str(), 0600), STDOUT_FILENO);
    dup2(creat(err.c_str(), 0600), STDERR_FILENO);
    if (chdir(folder.c_str()) == 0) execvp(argv[0], argv.data());
    _exit(127);
  }
}

Process::~Process() {
  if (waitpid(id_, nullptr, WNOHANG) != 0) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

Output Process::Wait() const {
  int status = 0;
  const bool exited = waitpid(id_, &status, 0) > 0 && WIFEXITED(status);
  return {exited ? WEXITSTATUS(status) : -1, Contents(streams_ / "out"),
          Contents(streams_ / "err")};
}

Output RunProgram(const std::string& program,
                  std::vector<std::string> arguments, const Path& folder) {
  return Process(program, std::move(arguments), folder).Wait();
}

testing::AssertionResult Mentions(std::string_view text,
                                  std::string_view part) {
  if (text.find(part) != std::string_view::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "no <" << part << "> in: " << text;
}

testing::AssertionResult IsRefused(const std::function<void()>& action,
                                   std::string_view cause) {
  try {
    action();
  } catch (const InputError& error) {
    return Mentions(error.what(), cause);
  }
  return testing::AssertionFailure() << "accepted, despite <" << cause << ">";
}

}  // namespace attune::tuner::test
