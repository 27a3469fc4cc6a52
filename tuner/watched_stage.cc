#include "tuner/watched_stage.h"

#include <algorithm>
#include <new>
#include <utility>

#include "tuner/errors.h"
#include "tuner/json.h"

namespace attune::tuner {
namespace {

constexpr double kSecondsToCompile = 600;

class Watcher {
 public:
  Watcher(const Watchdog& watchdog, const Candidate& candidate)
      : watchdog_(watchdog), candidate_(Dump(ToJson(candidate))) {}

  void Call(double seconds, const std::function<void()>& call) const {
    try {
      watchdog_.Watch(candidate_, seconds, call);
    } catch (const KernelError&) {
      throw;
    } catch (const InputError&) {
      throw;
    } catch (const std::bad_alloc&) {
      throw KernelError("it ran out of memory");
    } catch (const std::exception& error) {
      throw KernelError(fmt::format("it threw: {}", error.what()));
    }
  }

 private:
  const Watchdog& watchdog_;
  std::string candidate_;
};

class WatchedTrial final : public Trial {
 public:
  WatchedTrial(std::unique_ptr<Trial> trial, Watcher watcher, double seconds)
      : trial_(std::move(trial)),
        watcher_(std::move(watcher)),
        seconds_(seconds) {}

  Edges EdgesOf(int sequence) const override {
    Edges edges;
    watcher_.Call(seconds_, [&] { edges = trial_->EdgesOf(sequence); });
    return edges;
  }
  void Run() override {
    watcher_.Call(seconds_, [&] { trial_->Run(); });
  }
  double Time() override {
    double seconds = 0;
    watcher_.Call(seconds_, [&] { seconds = trial_->Time(); });
    return seconds;
  }
  double SecondsUntimed() const override { return trial_->SecondsUntimed(); }
  StageTimes LastStages() const override { return trial_->LastStages(); }

 private:
  std::unique_ptr<Trial> trial_;
  Watcher watcher_;
  double seconds_;
};

class WatchedStage final : public Stage {
 public:
  WatchedStage(std::unique_ptr<Stage> stage, const Watchdog& watchdog,
               double seconds)
      : stage_(std::move(stage)), watchdog_(watchdog), seconds_(seconds) {}

  bool CompilesAhead() const override { return stage_->CompilesAhead(); }
  void Anticipate(std::span<const Candidate> candidates) override {
    stage_->Anticipate(candidates);
  }
  void GetReadyToTime() override { stage_->GetReadyToTime(); }
  double KernelSeconds() const override { return stage_->KernelSeconds(); }

  std::unique_ptr<Trial> MakeTrial(const Candidate& candidate) override {
    Watcher watcher(watchdog_, candidate);
    std::unique_ptr<Trial> trial;
    watcher.Call(
        CompilesAhead() ? std::max(seconds_, kSecondsToCompile) : seconds_,
        [&] { trial = stage_->MakeTrial(candidate); });
    return std::make_unique<WatchedTrial>(std::move(trial), std::move(watcher),
                                          seconds_);
  }

 private:
  std::unique_ptr<Stage> stage_;
  const Watchdog& watchdog_;
  double seconds_;
};

}  // namespace

std::unique_ptr<Stage> Watched(std::unique_ptr<Stage> stage,
                               const Watchdog& watchdog, double seconds) {
  return std::make_unique<WatchedStage>(std::move(stage), watchdog, seconds);
}

}  // namespace attune::tuner
