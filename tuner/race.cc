#include "tuner/race.h"

#include <algorithm>

namespace attune::tuner {
namespace {

constexpr int kMaxWarmUpSamples = 20;
constexpr int kDuelRounds = 5;
constexpr int kMaxPlayOffRounds = 201;
// With fewer, a median has no interval at 95%.
constexpr size_t kRoundsToBeSure = 6;

Entrant* Fastest(std::span<Entrant* const> running) {
  return *std::ranges::min_element(running, {}, [&](const Entrant* entrant) {
    return Median(RatiosOf(*entrant, *running.front()));
  });
}

bool IsOutOfReach(const Entrant& entrant, const Entrant& fastest) {
  const std::vector<double> ratios = RatiosOf(entrant, fastest);
  if (ratios.size() >= kRoundsToBeSure)
    return MedianInterval(ratios).low > kMinGain;
  return ratios.size() > 1 &&
         std::ranges::min(ratios) > kMinGain + 0.1 / ratios.size();
}

// Whether more rounds could still make a difference that matters.
bool IsOpen(const Entrant& entrant, const Entrant& fastest) {
  const std::vector<double> ratios = RatiosOf(entrant, fastest);
  const Interval interval = MedianInterval(ratios);
  return ratios.size() < kRoundsToBeSure ||
         interval.high > interval.low * (1 + (kMinGain - 1) / 2);
}

}  // namespace

std::vector<double> RatiosOf(const Entrant& entrant, const Entrant& rival) {
  return Ratios(entrant.record.seconds, rival.record.seconds);
}

void WarmUp(Entrant& entrant, const TakeSample& sample,
            const std::function<bool()>& more) {
  std::vector<double>& seconds = entrant.record.seconds;
  seconds.clear();
  const auto has_settled = [&] {
    return seconds.size() >= 3 && seconds.back() * 1.02 >= seconds.end()[-3] &&
           seconds.back() <= 1.05 * std::ranges::min(seconds);
  };
  do {
    sample(entrant);
  } while (entrant.ok() && !has_settled() &&
           seconds.size() < kMaxWarmUpSamples && more());
}

void Duel(Entrant& leader, Entrant& challenger, const TakeSample& sample,
          const std::function<bool()>& more) {
  leader.record.seconds.clear();
  challenger.record.seconds.clear();
  for (int round = 1; round <= kDuelRounds; ++round) {
    // So that neither always goes first.
    sample(round % 2 == 1 ? challenger : leader);
    sample(round % 2 == 1 ? leader : challenger);
    if (!leader.ok() || !challenger.ok()) return;
    // One that is level stays near the top, and the play-off settles it.
    const double allowed =
        round == 1 ? 1.05 : 1 / kMinGain + 0.04 / (round * round);
    if (Median(RatiosOf(challenger, leader)) > allowed || !more()) return;
  }
}

Entrant* PlayOff(std::span<Entrant* const> entrants, const TakeSample& sample,
                 const std::function<bool(size_t)>& more) {
  std::vector<Entrant*> running(entrants.begin(), entrants.end());
  for (Entrant* entrant : running) entrant->record.seconds.clear();
  for (int round = 1;; ++round) {
    for (Entrant* entrant : running) sample(*entrant);
    std::erase_if(running,
                  [](const Entrant* entrant) { return !entrant->ok(); });
    if (running.empty()) return nullptr;
    Entrant* const fastest = Fastest(running);
    std::erase_if(running, [&](const Entrant* entrant) {
      return IsOutOfReach(*entrant, *fastest);
    });
    const bool is_open =
        std::ranges::any_of(running, [&](const Entrant* entrant) {
          return entrant != fastest && IsOpen(*entrant, *fastest);
        });
    if (!is_open || round == kMaxPlayOffRounds || !more(running.size()))
      return fastest;
    // So that no entrant always follows the same rival.
    std::ranges::reverse(running);
    std::rotate(running.begin(), running.begin() + round % 2, running.end());
  }
}

bool IsBeaten(const Entrant& entrant, const Entrant& fastest) {
  const std::vector<double> ratios = RatiosOf(entrant, fastest);
  // A round or two can go one way by chance, but not by much.
  const double margin = ratios.size() < 3 ? 0.04 / ratios.size() : 0;
  return Median(ratios) > kMinGain + margin && MedianInterval(ratios).low > 1;
}

}  // namespace attune::tuner
