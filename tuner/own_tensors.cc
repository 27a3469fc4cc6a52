#include "tuner/own_tensors.h"

#include <utility>

#include "tuner/errors.h"
#include "tuner/row_error.h"
#include "tuner/text.h"
#include "tuner/workload_spec.h"

namespace attune::tuner {
namespace {

class SplitTrial final : public Trial {
 public:
  SplitTrial(std::unique_ptr<Trial> checked, std::unique_ptr<Trial> timed)
      : checked_(std::move(checked)), timed_(std::move(timed)) {}

  Edges EdgesOf(int sequence) const override {
    return checked_->EdgesOf(sequence);
  }
  void Run() override { checked_->Run(); }
  double Time() override { return timed_->Time(); }
  double SecondsUntimed() const override { return timed_->SecondsUntimed(); }

 private:
  std::unique_ptr<Trial> checked_;
  std::unique_ptr<Trial> timed_;
};

class SplitStage final : public Stage {
 public:
  SplitStage(std::unique_ptr<Stage> checked, std::unique_ptr<Stage> timed)
      : checked_(std::move(checked)), timed_(std::move(timed)) {}

  bool CompilesAhead() const override { return checked_->CompilesAhead(); }
  void Anticipate(std::span<const Candidate> candidates) override {
    checked_->Anticipate(candidates);
  }
  void GetReadyToTime() override { timed_->GetReadyToTime(); }
  double KernelSeconds() const override {
    return checked_->KernelSeconds() + timed_->KernelSeconds();
  }

  std::unique_ptr<Trial> MakeTrial(const Candidate& candidate) override {
    auto checked = checked_->MakeTrial(candidate);
    return std::make_unique<SplitTrial>(std::move(checked),
                                        timed_->MakeTrial(candidate));
  }

 private:
  std::unique_ptr<Stage> checked_;
  std::unique_ptr<Stage> timed_;
};

std::string HashOfFiles(const Path& folder) {
  std::string hashes;
  for (const char* name : {"case.json", "q.npy", "k.npy", "v.npy", "out.npy",
                           "bias.npy", "sinks.npy", "alibi.npy"}) {
    hashes += std::filesystem::exists(folder / name) ? HashOfFile(folder / name)
                                                     : "-";
  }
  return HashOf(hashes);
}

}  // namespace

std::vector<Workload> CaseWorkloads(const Path& path, CacheKind cache) {
  std::vector<Workload> workloads;
  for (const Path& folder : FindCases(path)) {
    const Case own = ReadCase(folder, cache);
    Workload& workload = workloads.emplace_back(own.workload);
    workload.name = std::filesystem::canonical(folder).filename();
    workload.sinks = own.sinks.has_value();
    workload.alibi = own.alibi.has_value();
    workload.folder = folder;
    workload.data = HashOfFiles(folder);
    try {
      ParseWorkload(FormatWorkload(workload));
    } catch (const InputError& error) {
      throw InputError("{} cannot be swept: {}", folder.string(), error.what());
    }
  }
  return workloads;
}

OwnTensors::OwnTensors(const Workload& workload)
    : case_(ReadCase(workload.folder, workload.cache)),
      out_(case_.out.values.size()) {}

std::unique_ptr<Stage> OwnTensors::Prepare(const Job& job, Backend& backend,
                                           std::unique_ptr<Stage> checked) {
  const Problem problem = job.problem();
  Tensors tensors = case_.Inputs();
  tensors.operands.out =
      HeadMajor(out_.data(), problem.heads, problem.sequences.front().q_len,
                problem.v_dim);
  std::unique_ptr<Stage> timed = backend.Prepare(problem, tensors);
  timed_ = timed.get();
  return std::make_unique<SplitStage>(std::move(checked), std::move(timed));
}

double OwnTensors::ErrorOf(const Candidate& candidate) {
  timed_->MakeTrial(candidate)->Run();
  return RelativeError(out_.data(), case_.out.values.data(), out_.size())
      .value();
}

}  // namespace attune::tuner
