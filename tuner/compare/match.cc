#include "tuner/compare/match.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tuner/stopwatch.h"

namespace attune::tuner::compare {
namespace {

// A round ends with plenty of calm pairs, with enough of them after the usual
// time, or with few of any kind after the longest.
constexpr size_t kPlentyOfPairs = 24;
constexpr size_t kEnoughPairs = 8;
constexpr size_t kFewPairs = 5;
constexpr size_t kMostPairs = 200;
constexpr double kUsualSeconds = 0.25;
constexpr double kLongestSeconds = 0.8;

constexpr std::array kOldFirst = {Match::kOld, Match::kNew};

std::array<Match::Side, 2> Shuffled(std::mt19937_64& random) {
  return random() % 2 == 0 ? kOldFirst : std::array{Match::kNew, Match::kOld};
}

}  // namespace

Match::Match(Job job, Player before, Player after, const Policy& policy,
             double risk)
    : job_(std::move(job)),
      players_{std::move(before), std::move(after)},
      policy_(policy),
      risk_(risk) {}

void Match::PlayRound(std::mt19937_64& random) {
  const Stopwatch clock;
  Runners runners;
  try {
    // Whichever starts first gets the pick of the memory.
    for (const Side side : rounds_.size() == 0 ? kOldFirst : Shuffled(random)) {
      acting_ = side;
      Player& player = players_[side];
      runners[side] =
          std::make_unique<Runner>(*player.program, job_, &player.candidate);
      if (!player.error) player.error = runners[side]->Check();
      runners[side]->Time();  // The first call touches the workspace.
    }
    TakePairs(runners, random);
  } catch (const Unsupported& error) {
    fault_ = {acting_, Fault::Kind::kUnsupported, error.what()};
  } catch (const InvalidConfig& error) {
    fault_ = {acting_, Fault::Kind::kInvalidConfig, error.what()};
  } catch (const ChildError& error) {
    fault_ = {acting_, Fault::Kind::kFailed, error.what()};
  }
  round_seconds_ = clock.Seconds();
}

void Match::TakePairs(Runners& runners, std::mt19937_64& random) {
  using Samples = std::array<std::vector<double>, 2>;
  Samples all;
  Samples calm;
  const Stopwatch clock;
  const auto is_done = [&] {
    return calm[kOld].size() >= kPlentyOfPairs ||
           all[kOld].size() >= kMostPairs ||
           (calm[kOld].size() >= kEnoughPairs &&
            clock.Seconds() > kUsualSeconds) ||
           (all[kOld].size() >= kFewPairs && clock.Seconds() > kLongestSeconds);
  };
  while (!is_done()) {
    bool is_disturbed = false;
    for (const Side side : Shuffled(random)) {
      acting_ = side;
      const Runner::Sample sample = runners[side]->Time();
      all[side].push_back(sample.ms);
      is_disturbed |= sample.is_disturbed;
    }
    if (is_disturbed) continue;
    for (const Side side : kOldFirst) calm[side].push_back(all[side].back());
  }
  const Samples& kept = calm[kOld].size() >= kFewPairs ? calm : all;
  rounds_.Add(Ratios(kept[kNew], kept[kOld]));
  old_times_ms_.push_back(Median(kept[kOld]));
}

// Clearly past the threshold, even if that is zero.
double Match::SuspectedRatio() const {
  return 1 + std::max(1.5 * policy_.threshold, 0.015);
}

// Half the risk of a false alarm. The interval's lower end has the other half.
double Match::EnoughEvidence() const { return std::log(2 / risk_); }

double Match::SecondsToProveSlower() const {
  return round_seconds_ *
         rounds_.RoundsToProve(SuspectedRatio(), EnoughEvidence());
}

bool Match::LeansSlower() const {
  return rounds_.EvidenceFor(SuspectedRatio()) >= EnoughEvidence() &&
         ratio().value > 1 + policy_.threshold;
}

bool Match::IsOver() const {
  return fault_ || LeansSlower() ||
         (rounds_.IsAtLook() && policy_.Judge(ratio()) != Change::kUnclear);
}

Reading Match::ReadingOf(Side side) const {
  const Player& player = players_[side];
  Reading reading{player.candidate, {}, player.error};
  if (rounds_.size() == 0) return reading;
  // Medians from different moments need not show the paired ratio.
  reading.time_ms = Median(old_times_ms_) * (side == kNew ? ratio().value : 1);
  return reading;
}

Change Match::Outcome() const {
  if (LeansSlower()) return Change::kSlower;
  const Ratio estimate = ratio();
  const Change change = policy_.Judge(estimate);
  if (change != Change::kUnclear || (estimate.low <= 1 && estimate.high >= 1))
    return change;
  // Time ran out on a change that is surely real, so its best estimate counts.
  const Change likely =
      policy_.Judge({estimate.value, estimate.value, estimate.value});
  return likely == Change::kSame ? Change::kUnclear : likely;
}

}  // namespace attune::tuner::compare
