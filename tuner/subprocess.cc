#include "tuner/subprocess.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <system_error>

namespace attune::tuner {
namespace {

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

// Unlike pipes, files cannot fill up and block either side.
File Scratch(std::string_view contents = "") {
  File file(std::tmpfile());
  if (!file ||
      std::fwrite(contents.data(), 1, contents.size(), file.get()) !=
          contents.size() ||
      std::fseek(file.get(), 0, SEEK_SET) != 0) {
    throw std::system_error(errno, std::generic_category(),
                            "cannot write a temporary file");
  }
  return file;
}

std::string ContentsOf(const File& file) {
  std::string text;
  std::array<char, 1 << 16> block{};
  for (ssize_t size = 0; (size = pread(fileno(file.get()), block.data(),
                                       block.size(), text.size())) > 0;) {
    text.append(block.data(), size);
  }
  return text;
}

}  // namespace

int Launch(std::vector<std::string> command, std::array<int, 3> streams,
           bool in_own_group, pid_t& id) {
  std::vector<char*> argv(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) argv[i] = command[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < 3; ++i)
    posix_spawn_file_actions_adddup2(&actions, streams.at(i), i);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes,
                           in_own_group ? POSIX_SPAWN_SETPGROUP : 0);
  const int cause = posix_spawnp(&id, command.at(0).c_str(), &actions,
                                 &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return cause;
}

Captured Capture(const std::vector<std::string>& command,
                 std::string_view input) {
  const File in = Scratch(input);
  const File out = Scratch();
  const File err = Scratch();
  pid_t id = 0;
  const int cause =
      Launch(command, {fileno(in.get()), fileno(out.get()), fileno(err.get())},
             /*in_own_group=*/false, id);
  if (cause != 0) return {false, "", command[0] + ": " + std::strerror(cause)};

  int status = 0;
  const bool ok = waitpid(id, &status, 0) == id && status == 0;
  return {ok, ContentsOf(out), ContentsOf(err)};
}

}  // namespace attune::tuner
