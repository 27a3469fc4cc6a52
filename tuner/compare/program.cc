#include "tuner/compare/program.h"

#include <cmath>
#include <utility>

#include "tuner/compare/protocol.h"
#include "tuner/findings.h"
#include "tuner/printable.h"
#include "tuner/workload_spec.h"

namespace attune::tuner::compare {
namespace {

namespace fs = std::filesystem;

constexpr double kUsualTimeout = 60;
constexpr double kSlowestFlops = 1e9;

std::string WithLastWords(const std::exception& error, const Child& child) {
  const std::string_view last = Split(Trim(child.tail()), '\n').back();
  return last.empty() ? error.what()
                      : fmt::format("{} ({})", error.what(), last);
}

// The words after "ok", of which there are at least `count`.
std::vector<std::string> Ask(Child& child, const std::string& request,
                             size_t count, double timeout) {
  child.Send(request);
  child.Resume();
  std::string line;
  try {
    line = child.Await(protocol::kMark, timeout);
  } catch (const ChildError& error) {
    throw ChildError(WithLastWords(error, child));
  }
  child.Pause();
  const std::vector<std::string_view> words = Split(line, '\t');
  if (words[0] == protocol::kOk && words.size() > count)
    return {words.begin() + 1, words.end()};
  const std::string why(words.back());
  if (words[0] == protocol::kUnsupported) throw Unsupported(why);
  if (words[0] == protocol::kInvalid) throw InvalidConfig(why);
  if (words[0] == protocol::kFailed) throw ChildError(why);
  throw ChildError(fmt::format("it answered {:?}", line));
}

void AwaitGreeting(Child& child, double timeout) {
  const std::string greeting = child.Await(protocol::kMark, timeout);
  if (greeting != fmt::format("protocol\t{}", protocol::kVersion))
    throw ChildError(fmt::format("it greeted with {:?}", greeting));
}

double NumberFrom(const std::string& word, double least) {
  const double number = ParseNumber<double>(word).value_or(NAN);
  if (!std::isfinite(number) || number < least)
    throw ChildError(fmt::format("it answered {:?}", word));
  return number;
}

}  // namespace

Program::Program(std::string name, const Path& path, ProgramOptions options)
    : name_(std::move(name)),
      path_(fs::absolute(path)),
      options_(std::move(options)) {
  std::optional<Child> child;
  try {
    AwaitGreeting(child.emplace(Command(protocol::kCommand)), kUsualTimeout);
  } catch (const ChildError& error) {
    throw Untestable(fmt::format(
        "{} is no tuner, or is from before `compare`, as it does not answer "
        "`{}`: {}. Sweep with it, and compare the results files",
        name_, protocol::kCommand,
        child ? WithLastWords(error, *child) : error.what()));
  }
  try {
    const auto words = Ask(*child, "describe", 4, kUsualTimeout);
    machine_ = words[0];
    for (const std::string_view dtype : Split(words[1], ','))
      usual_dtypes_.push_back(ParseDType(dtype));
    method_ = words[2];
    const std::string key = fmt::format("{} {} {}", HashOfFile(path_), words[3],
                                        options_.sweep_seconds);
    sweeps_ = options_.cache / "sweeps" / (HashOf(key) + ".jsonl");
  } catch (const ChildError& error) {
    throw InputError("{}: {}", name_, error.what());
  }
}

Candidate Program::Tune(const Job& job) const {
  const auto cached = [&]() -> std::optional<Candidate> {
    if (!fs::exists(sweeps_)) return {};
    return WinnerIn(ReadResults(sweeps_), machine_, job);
  };
  if (const auto winner = cached()) return *winner;
  RequireWritable(sweeps_);
  std::vector<std::string> command = Command("sweep");
  command.insert(command.end(),
                 {"--workload", FormatWorkload(job.workload), "--kv-dtype",
                  std::string(InfoOf(job.dtype).name), "--budget",
                  fmt::format("{}", options_.sweep_seconds), "-o", sweeps_});
  if (const auto timeout = options_.timeout)
    command.insert(command.end(),
                   {"--trial-timeout", fmt::format("{}", *timeout)});
  Child sweep(command);
  try {
    // A sweep outlasts a few hung kernels by itself.
    sweep.Finish(options_.sweep_seconds + 10 * Timeout(job));
  } catch (const ChildError& error) {
    throw ChildError("its sweep failed: " + WithLastWords(error, sweep));
  }
  if (const auto winner = cached()) return *winner;
  throw ChildError("its sweep found no winner");
}

std::vector<std::string> Program::Command(const char* command) const {
  std::vector<std::string> words = {path_, command};
  words.insert(words.end(), options_.backend_flags.begin(),
               options_.backend_flags.end());
  return words;
}

double Program::Timeout(const Job& job) const {
  return options_.timeout.value_or(kUsualTimeout +
                                   WorkOf(job).flops / kSlowestFlops);
}

Runner::Runner(const Program& program, const Job& job,
               const Candidate* candidate)
    : child_(program.Command(protocol::kCommand)),
      timeout_(program.Timeout(job)) {
  // No kernel is called yet, so a short limit for those does not apply.
  const double patience = std::max(timeout_, kUsualTimeout);
  AwaitGreeting(child_, patience);
  std::string request = fmt::format(
      "load\t{}\t{}", FormatWorkload(job.workload), InfoOf(job.dtype).name);
  if (candidate) {
    request += '\t' + Printable(candidate->family);
    for (const auto& [axis, value] : candidate->config)
      request += '\t' + Printable(axis + '=' + ToString(value));
  }
  Ask(child_, request, 0, patience);
}

double Runner::Check() {
  return NumberFrom(Ask(child_, "check", 1, timeout_)[0], /*least=*/0);
}

Runner::Sample Runner::Time() {
  const std::vector<std::string> words = Ask(child_, "time", 2, timeout_);
  return {NumberFrom(words[0], /*least=*/1e-9), words[1] == "disturbed"};
}

std::optional<Candidate> WinnerIn(const std::vector<RunResults>& runs,
                                  const std::string& machine, const Job& job) {
  const std::string identity = IdentityOf(job.workload);
  std::optional<Candidate> latest;
  for (const RunResults& results : runs) {
    if (NameOf(results.run.machine) != machine) continue;
    for (const Winner& winner : results.winners) {
      if (winner.job.dtype == job.dtype &&
          IdentityOf(winner.job.workload) == identity) {
        latest = winner.candidate;
      }
    }
  }
  return latest;
}

}  // namespace attune::tuner::compare
