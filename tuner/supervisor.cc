#include "tuner/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>
#include <new>
#include <system_error>
#include <utility>
#include <vector>

#include "tuner/errors.h"

namespace attune::tuner {

// In memory that both processes map.
struct Watchdog::Shared {
  std::atomic<uint64_t> calls = 0;
  std::atomic<double> seconds_allowed = 0;  // Zero between calls.
  int job = kNoJob;
  bool finished = false;
  char candidate[8192] = {};
  char fault[1024] = {};
};

namespace {

using Shared = Watchdog::Shared;

constexpr int kTickMilliseconds = 100;

int Require(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

template <size_t kSize>
void CopyText(std::string_view text, char (&to)[kSize]) {
  to[text.copy(to, kSize - 1)] = '\0';
}

std::shared_ptr<Shared> MapShared() {
  void* memory = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return {new (memory) Shared,
          [](Shared* shared) { munmap(shared, sizeof(Shared)); }};
}

// Returns the worker's wait status. It holds the other end of `lifeline`.
int Await(pid_t worker, int lifeline, Shared& shared) {
  uint64_t call = 0;
  // Ticks and not the clock, which would run on while both are suspended.
  int ticks = 0;
  pollfd closed{.fd = lifeline, .events = 0, .revents = 0};
  while (poll(&closed, 1, kTickMilliseconds) <= 0) {
    const double allowed = shared.seconds_allowed;
    ticks = std::exchange(call, shared.calls) == shared.calls ? ticks + 1 : 0;
    if (allowed != 0 && ticks * kTickMilliseconds > 1000 * allowed) {
      kill(worker, SIGKILL);
      CopyText(fmt::format("it hung for {:.3g} s", allowed), shared.fault);
      break;
    }
  }
  int status = 0;
  Require(waitpid(worker, &status, 0), "waitpid");
  return status;
}

std::string FaultOf(int status, const Shared& shared) {
  if (shared.fault[0] != '\0') return shared.fault;
  if (WIFEXITED(status))
    return fmt::format("it exited with status {}", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGKILL)
    return "it was killed, probably for lack of memory";
  return fmt::format("it crashed: {}", strsignal(WTERMSIG(status)));
}

// These come from a person or a scheduler, and are no kernel's fault.
bool WasToldToStop(int status) {
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  return signal == SIGINT || signal == SIGTERM || signal == SIGHUP ||
         signal == SIGQUIT || signal == SIGPIPE;
}

}  // namespace

void Watchdog::SetJob(int job) const { shared_.job = job; }

void Watchdog::Watch(std::string_view candidate, double seconds,
                     const std::function<void()>& call) const {
  CopyText(candidate, shared_.candidate);
  ++shared_.calls;
  shared_.seconds_allowed = seconds;
  const std::shared_ptr<void> leave(
      nullptr, [this](void*) { shared_.seconds_allowed = 0; });
  try {
    call();
  } catch (const DeviceError& error) {
    // Only a new process gets a working GPU context.
    CopyText(error.what(), shared_.fault);
    _exit(1);
  }
}

int Supervise(const std::function<int(const Watchdog&,
                                      std::span<const Casualty>)>& work) {
  std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, no status is kept.
  std::vector<Casualty> casualties;
  while (true) {
    const std::shared_ptr<Shared> shared = MapShared();
    int lifeline[2];
    Require(pipe2(lifeline, O_CLOEXEC), "pipe");
    std::fflush(nullptr);
    const pid_t supervisor = getpid();
    const pid_t worker = Require(fork(), "fork");
    if (worker == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() != supervisor) _exit(1);
      std::signal(SIGXFSZ, SIG_IGN);  // A quota is then an error of write().
      const int status = [&]() noexcept {
        return work(Watchdog(*shared), casualties);
      }();
      shared->finished = true;
      _exit(status);
    }
    close(lifeline[1]);
    const int status = Await(worker, lifeline[0], *shared);
    close(lifeline[0]);
    if (shared->finished && WIFEXITED(status)) return WEXITSTATUS(status);
    if (WasToldToStop(status)) {
      std::raise(WTERMSIG(status));
      return 128 + WTERMSIG(status);
    }
    const std::string fault = FaultOf(status, *shared);
    if (shared->job == Watchdog::kNoJob) {
      throw DeviceError("the worker process failed: " + fault);
    }
    casualties.push_back({shared->job,
                          shared->seconds_allowed != 0 ? shared->candidate : "",
                          fault});
  }
}

}  // namespace attune::tuner
