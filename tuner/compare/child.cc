#include "tuner/compare/child.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "tuner/stopwatch.h"

#include "tuner/subprocess.h"

namespace attune::tuner::compare {
namespace {

constexpr int kTickMilliseconds = 100;
constexpr size_t kTailBytes = 4000;

// Its input ends only if this process dies. The first signal lets a build tool
// pass it on to compilers that have process groups of their own.
constexpr const char* kGuardian =
    "read _; kill -s TERM -- -$0 && kill -s CONT -- -$0 && sleep 1 && "
    "kill -s KILL -- -$0";

// In a new process group, with all three streams on the returned socket. Unlike
// a pipe, that can be written with no risk of SIGPIPE.
int Spawn(std::vector<std::string> command, pid_t& id) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw ChildError(std::string("socketpair: ") + std::strerror(errno));
  const int cause = Launch(std::move(command), {ends[1], ends[1], ends[1]},
                           /*in_own_group=*/true, id);
  close(ends[1]);
  if (cause == 0) return ends[0];
  close(ends[0]);
  throw ChildError("it did not start: " + std::string(std::strerror(cause)));
}

void End(pid_t group, int socket) {
  kill(-group, SIGKILL);
  waitpid(group, nullptr, 0);
  close(socket);
}

}  // namespace

Child::Child(std::vector<std::string> command) {
  std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, no status is kept.
  socket_ = Spawn(std::move(command), id_);
  try {
    lifeline_ =
        Spawn({"/bin/sh", "-c", kGuardian, std::to_string(id_)}, guardian_);
  } catch (const ChildError&) {
    End(id_, socket_);
    throw;
  }
}

Child::~Child() {
  kill(-id_, SIGKILL);
  End(guardian_, lifeline_);
  End(id_, socket_);
}

void Child::Send(const std::string& line) const {
  const std::string text = line + '\n';
  // A child that is gone, or reads nothing, shows in the wait for its answer.
  send(socket_, text.data(), text.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

std::string Child::Await(std::string_view mark, double seconds) {
  while (const std::optional<std::string> line = ReadLine(seconds)) {
    if (line->starts_with(mark)) return line->substr(mark.size());
    Remember(*line);
  }
  const std::string ending = Ending().value_or("");
  throw ChildError(ending.empty() ? "it exited with no answer" : ending);
}

void Child::Finish(double seconds) {
  shutdown(socket_, SHUT_WR);
  while (const auto line = ReadLine(seconds)) Remember(*line);
  const std::string ending = Ending().value_or("");
  if (!ending.empty()) throw ChildError(ending);
}

void Child::Pause() const { kill(-id_, SIGSTOP); }
void Child::Resume() const { kill(-id_, SIGCONT); }

std::optional<std::string> Child::ReadLine(double& seconds_left) {
  std::array<char, 4096> block{};
  while (unread_.find('\n') == std::string::npos) {
    if (seconds_left <= 0) throw ChildError("it hung");
    const Stopwatch clock;
    // Something that it started may hold the socket open after it has ended.
    const bool has_ended = Ending().has_value();
    pollfd input{
        .fd = is_silent_ ? -1 : socket_, .events = POLLIN, .revents = 0};
    const int wait = has_ended ? 0 : is_silent_ ? 1 : kTickMilliseconds;
    if (poll(&input, 1, wait) > 0) {
      const ssize_t size = read(socket_, block.data(), block.size());
      is_silent_ = size <= 0;
      if (!is_silent_) unread_.append(block.data(), size);
      if (unread_.size() > kTailBytes && unread_.find('\n') == unread_.npos)
        unread_ += '\n';
    } else if (has_ended) {
      if (unread_.empty()) return {};
      unread_ += '\n';
    }
    // The clock runs on while this process is suspended.
    seconds_left -= std::min(clock.Seconds(), 2e-3 * kTickMilliseconds);
  }
  const size_t end = unread_.find('\n');
  std::string line = unread_.substr(0, end);
  unread_.erase(0, end + 1);
  return line;
}

void Child::Remember(const std::string& line) {
  if (line.empty()) return;
  tail_ += line + '\n';
  if (tail_.size() > kTailBytes) tail_.erase(0, tail_.size() - kTailBytes);
}

std::optional<std::string> Child::Ending() const {
  // It is left unreaped, so that no other process group can get its number.
  siginfo_t info{};
  waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT);
  if (info.si_pid == 0) return {};
  if (info.si_code != CLD_EXITED)
    return std::string("it crashed: ") + strsignal(info.si_status);
  if (info.si_status == 0) return "";
  return "it exited with status " + std::to_string(info.si_status);
}

}  // namespace attune::tuner::compare
