// The choice of a winner, with scripted times.

#include "tuner/tune.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <random>
#include <set>
#include <stdexcept>
#include <vector>

#include "gtest/gtest.h"
#include "tests/tuner/scripted_backend.h"
#include "tuner/errors.h"
#include "tuner/search.h"
#include "tuner/workload_spec.h"

namespace attune::tuner::test {
namespace {

constexpr double kNoTime = 1e-9;

int IdOf(const Candidate& candidate) {
  return std::get<int>(candidate.config.at("id"));
}

class Tuning : public testing::Test {
 protected:
  // Tunes candidates 0 (the default) to count - 1. Throws if none wins.
  Winner Choose(int count, const std::function<double(int id)>& time) {
    const std::optional<Winner> winner = TryToChoose(count, time);
    if (!winner) throw std::runtime_error("there is no winner");
    return *winner;
  }

  std::optional<Winner> TryToChoose(int count,
                                    const std::function<double(int id)>& time) {
    ScriptedBackend backend(
        {HonestFamily("honest", count)},
        [&](const Candidate& candidate) { return time(IdOf(candidate)); });
    disturbance = &backend.disturbance;
    const Job job{ParseWorkload("heads=2,head_dim=32,kv_len=100")};
    const Inputs inputs(job.workload, /*seed=*/1, backend.HostThreads());
    Checker checker(job.workload, inputs, /*seed=*/1, backend.HostThreads());
    trials.clear();
    return Tune(
        {.job = job,
         .space = Space(backend.Families(job.problem()), overrides),
         .backend = backend,
         .stage = *backend.Prepare(job.problem(), inputs.tensors()),
         .check = [&](Trial& trial) { return checker.Check(trial, job.dtype); },
         .limits = {ScriptedBackend::kPeakFlops, ScriptedBackend::kReadBytes},
         .strategy = strategy,
         .seed = 1,
         .seconds = seconds,
         .on_trial = [&](const TrialRecord& trial) { trials.push_back(trial); },
         .on_progress = [](double /*fraction_done*/) {},
         .known = known,
         .from_earlier_sweeps = known.size(),
         .hints = hints});
  }

  std::vector<int> Rejections() const {
    std::vector<int> ids;
    for (const TrialRecord& trial : trials) {
      if (!trial.verdict.ok()) ids.push_back(IdOf(trial.candidate));
    }
    return ids;
  }

  // Each call of a candidate takes seconds[id], except that one candidate fails
  // after a number of calls.
  static std::function<double(int)> Failing(std::vector<double> seconds,
                                            int failing_id, int good_calls) {
    return [=](int id) mutable {
      if (id == failing_id && good_calls-- <= 0) throw KernelError("worn out");
      return seconds[id];
    };
  }

  // How often a candidate is timed when nothing fails.
  int CallsOf(int counted_id, const std::vector<double>& times) {
    int calls = 0;
    Choose(times.size(), [&](int id) {
      calls += id == counted_id;
      return times[id];
    });
    return calls;
  }

  Overrides overrides;
  std::vector<TrialRecord> known;
  std::vector<Candidate> hints;
  Disturbance* disturbance = nullptr;
  std::string_view strategy = kStrategies.front();
  double seconds = std::numeric_limits<double>::infinity();
  std::vector<TrialRecord> trials;
};

TEST_F(Tuning, EveryStrategyFindsTheFastest) {
  for (const std::string_view name : kStrategies) {
    strategy = name;
    const Winner winner =
        Choose(20, [](int id) { return id == 13 ? 0.25 : 1 + 0.1 * id; });
    EXPECT_EQ(IdOf(winner.candidate), 13) << name;
    EXPECT_EQ(winner.time_ms, 250);
    EXPECT_EQ(winner.default_time_ms, 1000);
    EXPECT_EQ(winner.candidates, 20);
    EXPECT_EQ(winner.space_size, 20);
    EXPECT_EQ(winner.rejected, 0);
  }
}

TEST_F(Tuning, TheLimitFractionIsTheFloorOverTheTime) {
  // 2 * 2 heads * (32 + 32) * 100 keys is 25,600 FLOPs, or 25.6 us.
  EXPECT_NEAR(Choose(1, [](int) { return 51.2e-6; }).limit_fraction, 0.5, 1e-9);
}

TEST_F(Tuning, TheDefaultStaysUnlessClearlyBeaten) {
  const auto winner_against = [&](double rival) {
    return IdOf(
        Choose(6, [=](int id) { return id == 0 ? 1 : rival; }).candidate);
  };
  EXPECT_EQ(winner_against(1), 0);
  EXPECT_EQ(winner_against(0.995), 0);
  EXPECT_NE(winner_against(0.97), 0);
}

TEST_F(Tuning, TheWinnersTimeComesFromFreshSamples) {
  // No two calls take the same time, so each sample can be traced.
  int calls = 0;
  const Winner winner =
      Choose(4, [&](int id) { return (id == 2 ? 1 : 2) + 1e-5 * ++calls; });
  ASSERT_EQ(IdOf(winner.candidate), 2);
  double latest_ms = 0;
  for (const TrialRecord& trial : trials) {
    if (IdOf(trial.candidate) == 2) latest_ms = 1000 * trial.seconds.back();
  }
  ASSERT_GT(latest_ms, 1000);
  ASSERT_GE(winner.samples_ms.size(), 3U);
  EXPECT_GT(winner.samples_ms.front(), latest_ms);
  EXPECT_GT(winner.time_ms, winner.samples_ms.front());
  EXPECT_LT(winner.time_ms, winner.samples_ms.back());
}

TEST_F(Tuning, ALuckyStartDoesNotWin) {
  int lucky_calls = 5;
  const Winner winner = Choose(3, [&](int id) {
    if (id == 1) return lucky_calls-- > 0 ? 0.5 : 0.9;
    return id == 2 ? 0.8 : 1.0;
  });
  EXPECT_EQ(IdOf(winner.candidate), 2);
}

TEST_F(Tuning, AMachineThatSlowsDownDoesNotFavourEarlyCandidates) {
  strategy = "exhaustive";
  int calls = 0;
  const Winner winner = Choose(30, [&](int id) {
    return (id == 28 ? 0.8 : 1.0) * std::pow(1.01, ++calls);
  });
  EXPECT_EQ(IdOf(winner.candidate), 28);
}

TEST_F(Tuning, AKernelThatFailsInAnyCallIsRejectedOnce) {
  const std::vector<double> times = {1, 0.5, 0.9};
  for (const int failing : {0, 1}) {
    for (int calls = CallsOf(failing, times); calls-- > 0;) {
      SCOPED_TRACE(fmt::format("{} fails after {} calls", failing, calls));
      const Winner winner = Choose(3, Failing(times, failing, calls));
      ASSERT_EQ(IdOf(winner.candidate), failing == 1 ? 2 : 1);
      ASSERT_EQ(winner.default_time_ms.has_value(), failing != 0);
      ASSERT_EQ(winner.rejected, 1);
      ASSERT_EQ(Rejections(), std::vector{failing});
    }
  }
}

TEST_F(Tuning, NothingWinsIfEveryKernelFails) {
  EXPECT_FALSE(TryToChoose(3, [](int) -> double { throw KernelError("no"); }));
  EXPECT_EQ(Rejections(), (std::vector{0, 1, 2}));
}

TEST_F(Tuning, WithNoTimeTheDefaultIsStillCheckedAndTimed) {
  seconds = kNoTime;
  const Winner winner = Choose(9, [](int id) { return id == 0 ? 1 : 0.5; });
  EXPECT_EQ(IdOf(winner.candidate), 0);
  EXPECT_EQ(winner.candidates, 1);
  EXPECT_EQ(winner.time_ms, 1000);
}

TEST_F(Tuning, WithNoTimeTheSearchGoesOnUntilAKernelWorks) {
  seconds = kNoTime;
  const std::vector<double> times = {1, 1, 1};
  for (int calls = CallsOf(0, times); calls-- > 0;) {
    EXPECT_NE(IdOf(Choose(3, Failing(times, 0, calls)).candidate), 0) << calls;
  }
  strategy = "exhaustive";
  const Winner winner = Choose(9, [](int id) {
    if (id != 3) throw KernelError("no");
    return 1.0;
  });
  EXPECT_EQ(IdOf(winner.candidate), 3);
}

TEST_F(Tuning, ADefaultThatIsSetAsideIsTimedButCannotWin) {
  overrides = {{"id", {2, 3}}};
  const Winner winner = Choose(4, [](int id) { return 1.0 + id; });
  EXPECT_EQ(IdOf(winner.candidate), 2);
  EXPECT_EQ(winner.time_ms, 3000);
  EXPECT_EQ(winner.default_time_ms, 1000);
}

TEST_F(Tuning, ClearLosersGetOneSampleAndCloseOnesMany) {
  std::mt19937 random(1);
  std::normal_distribution<double> noise(1, 0.01);
  const std::vector<double> times = {1, 0.9, 0.903, 1.3, 2};
  std::map<int, int> calls;
  Choose(5, [&](int id) {
    ++calls[id];
    return times[id] * noise(random);
  });
  EXPECT_EQ(calls[3], 1);
  EXPECT_EQ(calls[4], 1);
  EXPECT_GT(calls[2], 30);
}

TEST_F(Tuning, TiesAreListedAndBrokenByAFixedRule) {
  for (uint32_t seed = 0; seed < 10; ++seed) {
    std::mt19937 random(seed);
    std::normal_distribution<double> noise(1, 0.004);
    const Winner winner = Choose(9, [&](int id) {
      return (id == 3 || id == 5 || id == 8 ? 0.8 : 1) * noise(random);
    });
    ASSERT_EQ(IdOf(winner.candidate), 3) << seed;
    ASSERT_EQ(winner.ties.size(), 2U);
    EXPECT_EQ(IdOf(winner.ties[0]), 5);
    EXPECT_EQ(IdOf(winner.ties[1]), 8);
    EXPECT_LT(winner.interval_ms.low, winner.time_ms);
    EXPECT_GT(winner.interval_ms.high, winner.time_ms);
  }
}

TEST_F(Tuning, FreshSamplesCanBringTheDefaultBack) {
  const Winner winner = Choose(2, [&](int id) {
    // The play-off is the rival's second heat.
    const auto heats = std::ranges::count_if(
        trials,
        [](const TrialRecord& trial) { return IdOf(trial.candidate) == 1; });
    return id == 0 ? 1 : heats < 2 ? 0.5 : 1.5;
  });
  EXPECT_EQ(IdOf(winner.candidate), 0);
  EXPECT_EQ(winner.time_ms, 1000);
}

TEST_F(Tuning, NoiseAloneSeldomBeatsTheDefault) {
  int upsets = 0;
  for (uint32_t seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    std::lognormal_distribution<double> noise(0, 0.03);
    upsets +=
        IdOf(Choose(30, [&](int) { return noise(random); }).candidate) != 0;
  }
  EXPECT_LE(upsets, 2);
}

TEST_F(Tuning, DisturbedSamplesAreTakenAgain) {
  for (const Disturbance burst :
       {Disturbance{.reference_seconds = 2},
        Disturbance{.reference_seconds = 1, .lost_seconds = 9}}) {
    // Two of every three calls of the best candidate meet a burst.
    int calls = 0;
    const Winner winner = Choose(4, [&](int id) {
      if (id != 2) return 1.0;
      if (++calls % 3 == 0) return 0.9;
      *disturbance = burst;
      return 1.8;
    });
    EXPECT_EQ(IdOf(winner.candidate), 2);
    EXPECT_EQ(winner.time_ms, 900);
    EXPECT_GT(winner.repeated_samples, 30);
  }
}

TEST_F(Tuning, NothingIsComparedUntilTimesSettle) {
  int calls = 0;
  int first_rival_call = 0;
  Choose(2, [&](int id) {
    ++calls;
    if (id == 1 && first_rival_call == 0) first_rival_call = calls;
    return std::max(2 - 0.1 * calls, 1.0);
  });
  EXPECT_GT(first_rival_call, 10);
}

TEST_F(Tuning, HintsAreTriedRightAfterTheDefault) {
  hints = {{"other", {{"id", 3}}},
           {"honest", {{"id", 17}}},
           {"honest", {{"id", 99}}}};
  std::vector<int> order;
  Choose(30, [&](int id) {
    if (std::ranges::count(order, id) == 0) order.push_back(id);
    return 1.0;
  });
  order.resize(3);
  EXPECT_EQ(order, (std::vector{0, 17, 29}));
}

TEST_F(Tuning, KnownLosersAndFailuresAreNotRunAgain) {
  const auto time = [](int id) { return id == 4 ? 0.5 : 1.0 + id; };
  Choose(7, [&](int id) {
    if (id == 2) throw KernelError("no");
    return time(id);
  });
  std::map<int, TrialRecord> latest;
  for (const TrialRecord& trial : trials) latest[IdOf(trial.candidate)] = trial;
  for (const auto& [id, trial] : latest) known.push_back(trial);
  std::set<int> timed;
  const Winner winner = Choose(9, [&](int id) {
    timed.insert(id);
    return time(id);
  });
  EXPECT_EQ(timed, (std::set{0, 4, 7, 8}));
  EXPECT_EQ(IdOf(winner.candidate), 4);
  EXPECT_EQ(winner.reused, 7);
  EXPECT_EQ(winner.candidates, 9);
  EXPECT_EQ(winner.rejected, 1);
}

TEST(Measure, TheIntervalHoldsTheMedianAsOftenAsItSays) {
  // Of 10 values, the 2nd and 9th miss with a chance of 2 * 11 / 1024.
  const Interval known = MedianInterval({9, 3, 1, 7, 5, 2, 10, 4, 8, 6});
  EXPECT_EQ(known.low, 2);
  EXPECT_EQ(known.high, 9);
  EXPECT_NEAR(known.confidence, 1 - 22.0 / 1024, 1e-9);
  EXPECT_NEAR(MedianInterval({1, 2, 3}).confidence, 0.75, 1e-9);

  std::mt19937 random(1);
  std::exponential_distribution<double> skewed;
  int held = 0;
  for (int i = 0; i < 2000; ++i) {
    std::vector<double> values(6 + i % 60);
    for (double& value : values) value = skewed(random);
    const Interval interval = MedianInterval(values);
    held += interval.low <= std::log(2) && std::log(2) <= interval.high;
  }
  EXPECT_GT(held, 1900);
  EXPECT_LT(held, 1970);
}

TEST(Measure, MediansIgnoreOutliers) {
  EXPECT_EQ(Median({9, 1, 2}), 2);
  EXPECT_EQ(Median({4, 1, 100, 2}), 3);
  // The ratios are 2, 3 and 50; the last round has no partner.
  EXPECT_EQ(MedianRatio(std::vector<double>{2, 30, 50, 7},
                        std::vector<double>{1, 10, 1}),
            3);
}

TEST(Measure, TheFloorIsSetByTheTighterLimit) {
  const Limits limits{.peak_flops = 100, .read_bytes = 10};
  EXPECT_EQ(limits.Floor({.flops = 300, .bytes = 20}), 3);
  EXPECT_EQ(limits.Floor({.flops = 300, .bytes = 50}), 5);
}

}  // namespace
}  // namespace attune::tuner::test
