#ifndef ATTUNE_TUNER_SUBPROCESS_H_
#define ATTUNE_TUNER_SUBPROCESS_H_

#include <sys/types.h>

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace attune::tuner {

// Starts a command on these standard input, output and error. Returns zero, or
// why it did not start, as an errno.
int Launch(std::vector<std::string> command, std::array<int, 3> streams,
           bool in_own_group, pid_t& id);

struct Captured {
  bool ok = false;  // It started, and exited with 0.
  std::string out;
  std::string err;  // Or why it did not start.
};

// Looks for command[0] on the PATH and runs it to its end, with no shell.
Captured Capture(const std::vector<std::string>& command,
                 std::string_view input = "");

}  // namespace attune::tuner

#endif  // ATTUNE_TUNER_SUBPROCESS_H_
