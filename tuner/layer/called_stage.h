#ifndef ATTUNE_TUNER_LAYER_CALLED_STAGE_H_
#define ATTUNE_TUNER_LAYER_CALLED_STAGE_H_

#include <memory>
#include <utility>

#include "tuner/backend.h"

namespace attune::tuner::layer {

// A stage whose trials differ only in the Config that they call it with.
template <class Config>
class CalledStage : public Stage {
 public:
  explicit CalledStage(Config (*to_config)(const Settings&))
      : to_config_(to_config) {}

  std::unique_ptr<Trial> MakeTrial(const Candidate& candidate) override {
    return std::make_unique<CallingTrial>(*this, to_config_(candidate.config));
  }
  double KernelSeconds() const override { return kernel_seconds_; }

 private:
  // Returns the seconds taken. A timed call is on cold data, and may add its
  // stages.
  virtual double Call(const Config& config, bool is_timed,
                      StageTimes& stages) = 0;

  class CallingTrial final : public Trial {
   public:
    CallingTrial(CalledStage& stage, Config config)
        : stage_(stage), config_(std::move(config)) {}

    Edges EdgesOf(int /*sequence*/) const override { return {}; }
    void Run() override { Call(/*is_timed=*/false); }
    double Time() override { return Call(/*is_timed=*/true); }
    StageTimes LastStages() const override { return stages_; }

   private:
    double Call(bool is_timed) {
      const double seconds = stage_.Call(config_, is_timed, stages_);
      stage_.kernel_seconds_ += seconds;
      return seconds;
    }

    CalledStage& stage_;
    Config config_;
    StageTimes stages_;
  };

  Config (*to_config_)(const Settings&);
  double kernel_seconds_ = 0;
};

}  // namespace attune::tuner::layer

#endif  // ATTUNE_TUNER_LAYER_CALLED_STAGE_H_
