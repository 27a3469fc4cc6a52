// A tuner whose kernel goes wrong in the way that its axis `fault` names.

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <vector>

#include "attune/tuner.h"
#include "tuner/errors.h"

namespace attune::tuner {
namespace {

void Commit(const std::string& fault, int calls, Executor& threads) {
  if (fault == "segv" || (fault == "late" && calls > 12)) {
    threads.ForEach(threads.Workers(), [&](int worker) {
      if (worker == threads.Workers() - 1) std::raise(SIGSEGV);
    });
  }
  if (fault == "abort") std::abort();
  if (fault == "exit") _exit(0);
  while (fault == "hang") pause();
  if (fault == "killed") std::raise(SIGKILL);  // As when memory runs out.
  if (fault == "sticky") throw DeviceError("an illegal address");
  if (fault == "throw") throw std::logic_error("oops");
  if (fault == "greedy") throw std::bad_alloc();
}

cpu::Family Faulty() {
  const auto space = [](const Problem& /*problem*/, int /*workers*/) {
    Axis ids{"id", "", {}};
    for (int id = 0; id < 40; ++id) ids.values.emplace_back(id);
    return FamilySpace{.about = "", .axes = {{"fault", "", {"none"}}, ids}};
  };
  const auto bind = [](const Settings& settings) {
    return cpu::Kernel{
        .attend = [fault = ToString(settings.at("fault")), calls = 0](
                      const Problem& problem, const Operands& operands,
                      const KvCache& cache, Executor& threads,
                      Buffer& workspace) mutable {
          Commit(fault, ++calls, threads);
          return Attend(problem, {}, operands, cache, threads, workspace);
        }};
  };
  return {"faulty", space, bind};
}

}  // namespace
}  // namespace attune::tuner

int main(int argc, char** argv) {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  // A sanitizer's handler would turn the crash into an exit.
  std::signal(SIGSEGV, SIG_DFL);
  return attune::tuner::Main(argc, argv, {.cpu = {attune::tuner::Faulty()}});
}
