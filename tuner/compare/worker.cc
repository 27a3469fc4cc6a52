#include "tuner/compare/worker.h"

#include <algorithm>
#include <cstdio>
#include <iostream>

#include "fmt/ranges.h"
#include "tuner/compare/protocol.h"
#include "tuner/findings.h"
#include "tuner/fixture.h"
#include "tuner/printable.h"
#include "tuner/sampler.h"
#include "tuner/workload_spec.h"

namespace attune::tuner::compare {
namespace {

using Request = std::span<const std::string_view>;

void Answer(std::vector<std::string> words) {
  for (std::string& word : words) word = Printable(word);
  // A kernel may have left a line unfinished.
  fmt::print("\n{}{}\n", protocol::kMark, fmt::join(words, "\t"));
  std::fflush(stdout);
}

// From a family's name and AXIS=VALUE words. The config may be another build's,
// so new axes take their default, and those that are gone are dropped.
Candidate Adopt(Request words, const std::vector<FamilySpace>& families) {
  const auto family =
      std::ranges::find(families, words[0], &FamilySpace::family);
  if (family == families.end()) throw InputError("no family {}", words[0]);
  Settings config = family->untuned;
  for (auto& [axis, value] : config) {
    for (const std::string_view word : words.subspan(1)) {
      if (!word.starts_with(axis + "=")) continue;
      const std::string_view text = word.substr(axis.size() + 1);
      const std::optional<int> number = ParseNumber<int>(text);
      value = number && std::holds_alternative<int>(value)
                  ? Value(*number)
                  : Value(std::string(text));
    }
  }
  if (!family->signature(config))
    throw InputError("it breaks the validity rule");
  return {family->family, config};
}

class Worker {
 public:
  Worker(Backend& backend, const std::function<BuildInfo()>& build)
      : backend_(backend), build_(build), sampler_(backend) {}

  void Handle(Request words) {
    // What an exception means depends on how far the request has come.
    failure_ = protocol::kFailed;
    try {
      std::vector<std::string> answer = Dispatch(words[0], words.subspan(1));
      answer.emplace(answer.begin(), protocol::kOk);
      Answer(answer);
    } catch (const Pruned& error) {
      Answer({std::string(protocol::kInvalid), error.what()});
    } catch (const std::exception& error) {
      Answer({std::string(failure_), error.what()});
    }
  }

 private:
  std::vector<std::string> Dispatch(std::string_view request, Request words) {
    if (request == "describe") return Describe();
    if (request == "load" && words.size() >= 2) return Load(words);
    if (request == "check" && loaded_) return Check();
    if (request == "time" && loaded_) return Time();
    throw InputError("{:?} is unknown, incomplete or too early", request);
  }

  std::vector<std::string> Describe() const {
    const Capabilities offered = backend_.Offers();
    std::vector<DType> dtypes = offered.dtypes;
    dtypes.resize(offered.dtypes_swept);
    const BuildInfo build = build_();
    return {NameOf(backend_.Describe()),
            fmt::format("{}", fmt::join(NamesOf(dtypes), ",")),
            offered.timing_method,
            fmt::format("{} {} {}", build.kernel_hash, build.compiler,
                        build.flags)};
  }

  std::vector<std::string> Load(Request words) {
    loaded_.reset();
    failure_ = protocol::kUnsupported;
    const Job job{ParseWorkload(words[0]), ParseDType(words[1])};
    if (std::ranges::count(backend_.Offers().dtypes, job.dtype) == 0)
      throw InputError("the back end has no {} cache", words[1]);
    RequireRunnable(job, backend_);
    if (words.size() == 2) return {};
    failure_ = protocol::kInvalid;
    const Candidate candidate =
        Adopt(words.subspan(2), FamiliesOf(job, backend_));
    failure_ = protocol::kFailed;
    loaded_ = std::make_unique<LoneTrial>(job, candidate, backend_);
    loaded_->stage->GetReadyToTime();
    return {};
  }

  std::vector<std::string> Check() {
    const Verdict verdict = loaded_->Check();
    if (verdict.pruned) throw Pruned(verdict.fault);
    if (!verdict.ok()) throw KernelError(verdict.fault);
    return {fmt::format("{}", verdict.error)};
  }

  // Waiting for quiet would part this sample from its rival's.
  std::vector<std::string> Time() {
    const int disturbed = sampler_.kept_though_disturbed();
    const double seconds = sampler_.Take(*loaded_->trial, /*seconds=*/0);
    return {
        fmt::format("{}", 1000 * seconds),
        sampler_.kept_though_disturbed() > disturbed ? "disturbed" : "calm"};
  }

  Backend& backend_;
  const std::function<BuildInfo()>& build_;
  Sampler sampler_;
  std::unique_ptr<LoneTrial> loaded_;
  std::string_view failure_;
};

}  // namespace

void Serve(const std::function<std::unique_ptr<Backend>()>& open_backend,
           const std::function<BuildInfo()>& build) {
  // First, so that a back end that fails is not taken for an old program.
  Answer({"protocol", std::string(protocol::kVersion)});
  const std::unique_ptr<Backend> backend = open_backend();
  Worker worker(*backend, build);
  for (std::string line; std::getline(std::cin, line);)
    worker.Handle(Split(line, '\t'));
}

}  // namespace attune::tuner::compare
