#include "tuner/cpu/stage.h"

#include <algorithm>
#include <utility>

#include "tuner/errors.h"
#include "tuner/families.h"
#include "tuner/stopwatch.h"

namespace attune::tuner::cpu {

class CpuStage::CpuTrial final : public Trial {
 public:
  CpuTrial(CpuStage& stage, Kernel kernel)
      : stage_(stage),
        kernel_(std::move(kernel)),
        timed_(IsTimedCold(stage.whole_.problem()) ? stage.cold_
                                                   : stage.whole_) {}

  Edges EdgesOf(int sequence) const override {
    return kernel_.edges ? kernel_.edges(stage_.whole_.problem(), sequence)
                         : Edges();
  }

  void Run() override { stage_.Call(kernel_, stage_.whole_, /*guarded=*/true); }

  double Time() override {
    timed_.Fill(stage_.threads_);
    return stage_.Call(kernel_, timed_, /*guarded=*/false);
  }

 private:
  CpuStage& stage_;
  Kernel kernel_;
  KvCopies& timed_;
};

double CpuStage::Bytes(const Problem& problem, size_t cold_bytes) {
  // The whole cache counts twice, for the guard's copy.
  return 2 * KvCopies(problem, {}, /*cold_bytes=*/0).Bytes() +
         (IsTimedCold(problem) ? KvCopies(problem, {}, cold_bytes).Bytes() : 0);
}

CpuStage::CpuStage(const Problem& problem, const Tensors& tensors,
                   size_t cold_bytes, std::span<const Family> families,
                   Executor& threads)
    : operands_(tensors.operands),
      families_(families),
      threads_(threads),
      whole_(problem, tensors, /*cold_bytes=*/0),
      cold_(problem, tensors, cold_bytes),
      cache_guard_(threads) {
  whole_.Fill(threads);
  LayerKv& layer = whole_.Next();
  layer.AppendNew(threads, /*target=*/{});
  cache_guard_.Watch(whole_.memory());
  layer.DropNew();
}

std::unique_ptr<Trial> CpuStage::MakeTrial(const Candidate& candidate) {
  return std::make_unique<CpuTrial>(
      *this, Find(families_, candidate).bind(candidate.config));
}

void CpuStage::GetReadyToTime() {
  if (IsTimedCold(whole_.problem())) cold_.Fill(threads_);
}

double CpuStage::Call(const Kernel& kernel, KvCopies& copies, bool guarded) {
  LayerKv& layer = copies.Next();
  const Stopwatch stopwatch;
  layer.AppendNew(threads_, kernel.target);
  const Status status = layer.Attend(kernel, operands_, threads_, workspace_);
  const double seconds = stopwatch.Seconds();
  kernel_seconds_ += seconds;
  const bool changed = guarded && cache_guard_.Restore();
  layer.DropNew();
  Require(status);
  if (changed) throw KernelError("it changed the cache");
  return seconds;
}

}  // namespace attune::tuner::cpu
