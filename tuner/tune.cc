#include "tuner/tune.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "tuner/choice.h"
#include "tuner/errors.h"
#include "tuner/roster.h"
#include "tuner/sampler.h"
#include "tuner/stopwatch.h"

namespace attune::tuner {
namespace {

// The largest shares of the time that each phase but the search takes.
constexpr double kWarmUpShare = 0.05;
constexpr double kPlayOffShare = 0.25;
constexpr double kFreshShare = 0.15;
constexpr double kLimitsShare = 0.04;  // Within the fresh samples' share.

constexpr size_t kMaxFinalists = 8;
constexpr double kMaxFinalistLag = 1.05;
constexpr int kUsualPlayOffRounds = 60;
constexpr int kMinFreshRounds = 3;
constexpr int kMaxFreshRounds = 31;
// Allowed for trying a baseline, in calls of the best candidate.
constexpr double kBaselineCalls = 60;
// Each costs a new worker process, so a hopeless job is given up.
constexpr int kMaxFatalitiesWithNoLeader = 20;

StageTimes MedianMilliseconds(const std::vector<StageTimes>& rounds) {
  StageTimes medians = rounds.front();
  for (size_t i = 0; i < medians.size(); ++i) {
    const auto of_stage = [i](const StageTimes& round) {
      return round[i].second;
    };
    medians[i].second =
        1000 *
        Median({std::from_range, std::views::transform(rounds, of_stage)});
  }
  return medians;
}

class Tuning {
 public:
  explicit Tuning(const TuneRequest& request)
      : request_(request),
        space_(request.space),
        roster_(request),
        sampler_(request.backend),
        searcher_(MakeSearcher(request.strategy, space_, request.seed)) {}

  std::optional<Winner> Run() {
    for (const size_t id : Starts()) {
      if (!roster_.costs().contains(id) && IsAffordable(id)) Try(id);
    }
    // A kernel may yet fail in a late call, and then the next best wins.
    for (Search(); WarmLeader(); Search()) {
      const std::optional<Choice> choice = Final();
      if (!choice) continue;
      if (std::optional<Winner> winner = Confirm(*choice)) return winner;
    }
    return {};
  }

 private:
  double SpareSecondsLeft() const {
    return std::max(request_.spare_seconds - sampler_.seconds_wasted(), 0.0);
  }
  double SecondsLeft() const {
    return request_.seconds - clock_.Seconds() +
           std::min(request_.spare_seconds, sampler_.seconds_wasted());
  }
  double RoundSeconds(size_t entrants) const {
    return entrants * SampleCost(call_seconds_);
  }

  double FreshSeconds() const {
    return std::min(kFreshShare * request_.seconds,
                    kMaxFreshRounds * (RoundSeconds(2) + 0.03));
  }
  double SearchSecondsLeft() const {
    return SecondsLeft() - FreshSeconds() -
           std::min(kPlayOffShare * request_.seconds,
                    kUsualPlayOffRounds * RoundSeconds(kMaxFinalists));
  }

  // Spends no more than seconds_left() and the spare time on waiting for quiet.
  TakeSample SampleWithin(std::function<double()> seconds_left) {
    return [this, seconds_left = std::move(seconds_left)](Entrant& entrant) {
      if (!entrant.ok()) return;
      try {
        entrant.record.seconds.push_back(
            sampler_.Take(*entrant.trial, seconds_left() + SpareSecondsLeft()));
      } catch (const KernelError& error) {
        entrant.record.verdict.fault = error.what();
        roster_.RecordFault(entrant);
      }
      const double tried =
          static_cast<double>(roster_.costs().size()) / space_.size();
      request_.on_progress(std::min(
          std::max(clock_.Seconds() / request_.seconds, 0.95 * tried), 1.0));
    };
  }
  TakeSample SearchSample() {
    return SampleWithin([this] { return SearchSecondsLeft(); });
  }

  // The default, then what won elsewhere, then the other families' defaults.
  std::vector<size_t> Starts() const {
    std::vector<size_t> ids = space_.starts();
    auto place = ids.begin() + 1;
    for (const Candidate& hint : request_.hints) {
      if (const auto id = space_.Nearest(hint))
        place = ids.insert(place, *id) + 1;
    }
    return ids;
  }

  bool IsAffordable(size_t id) const {
    if (!roster_.Leader())
      return roster_.fatalities() < kMaxFatalitiesWithNoLeader;
    const double baseline =
        space_.IsBaseline(id) ? kBaselineCalls * call_seconds_ : 0;
    return SearchSecondsLeft() > std::max(baseline, try_seconds_ / 2);
  }

  void Warm(Entrant& entrant) {
    const Stopwatch phase;
    WarmUp(entrant, SearchSample(), [&] {
      return phase.Seconds() + entrant.record.seconds.back() <
             kWarmUpShare * request_.seconds;
    });
    roster_.RecordHeat(std::array{&entrant}, entrant);
    if (entrant.ok()) call_seconds_ = entrant.record.seconds.back();
  }

  // Null if no candidate that was tried is correct.
  Entrant* WarmLeader() {
    while (const auto id = roster_.Leader()) {
      Entrant* leader = roster_.Ready(*id);
      if (leader && call_seconds_ == 0) Warm(*leader);
      if (leader && leader->ok()) return leader;
    }
    return nullptr;
  }

  // Checks the candidate, and times it against the leader.
  void Try(size_t id) {
    Anticipate(id);
    const Stopwatch clock;
    Entrant* const challenger = roster_.Ready(id);
    while (challenger && !roster_.costs().contains(id)) {
      Entrant* const leader = WarmLeader();
      if (!leader) return Warm(*challenger);
      Duel(*leader, *challenger, SearchSample(),
           [&] { return SearchSecondsLeft() > 0; });
      roster_.RecordHeat(std::array{leader, challenger}, *leader);
      if (leader->ok() && challenger->ok()) {
        call_seconds_ = std::min(Median(leader->record.seconds),
                                 Median(challenger->record.seconds));
      }
      if (!space_.IsBaseline(id)) try_seconds_ = clock.Seconds();
    }
  }

  // The leader's neighbours probably come next.
  void Anticipate(size_t id) const {
    if (!request_.stage.CompilesAhead()) return;
    std::vector<Candidate> candidates = {space_[id]};
    for (const auto& line : space_.Lines(roster_.Leader().value_or(id))) {
      for (const size_t other : line) {
        if (!roster_.costs().contains(other))
          candidates.push_back(space_[other]);
      }
    }
    request_.stage.Anticipate(candidates);
  }

  // Goes past the time allowed, rather than give up with no correct candidate.
  void Search() {
    std::vector<size_t> skipped;
    while (!roster_.Leader() || SearchSecondsLeft() > try_seconds_ / 2) {
      std::vector<size_t> batch;
      if (skipped.empty()) {
        batch = searcher_->Propose(roster_.costs());
      } else {
        Costs costs = roster_.costs();
        for (const size_t id : skipped) costs.emplace(id, INFINITY);
        batch = searcher_->Propose(costs);
      }
      if (batch.empty()) break;
      for (const size_t id : batch) {
        if (IsAffordable(id)) {
          Try(id);
        } else if (!roster_.Leader()) {
          return;
        } else {
          skipped.push_back(id);
        }
      }
    }
    unaffordable_.insert(unaffordable_.end(), skipped.begin(), skipped.end());
    for (const size_t id : unaffordable_) {
      if (!roster_.Leader() && !roster_.costs().contains(id)) Try(id);
    }
  }

  // The leader owes part of its lead to luck, so the best few race again.
  std::optional<Choice> Final() {
    const auto seconds_left = [this] { return SecondsLeft() - FreshSeconds(); };
    const double affordable = seconds_left() / RoundSeconds(/*entrants=*/5);
    const size_t places =
        static_cast<size_t>(std::clamp<double>(affordable, 2, kMaxFinalists));
    const Costs& costs = roster_.costs();
    std::vector<size_t> ids = Ranking(costs);
    const double slowest = costs.at(ids.front()) * kMaxFinalistLag;
    std::erase_if(ids, [&](size_t id) {
      return costs.at(id) > slowest || id == roster_.untuned();
    });
    if (costs.contains(roster_.untuned()))
      ids.insert(ids.begin(), roster_.untuned());
    std::vector<Entrant*> finalists;
    for (const size_t id : ids) {
      if (finalists.size() == places) break;
      if (Entrant* entrant = roster_.Ready(id)) finalists.push_back(entrant);
    }
    if (finalists.empty()) return {};
    if (finalists.size() == 1) return Choice{finalists.front(), {}};

    Entrant* fastest = PlayOff(
        finalists, SampleWithin(seconds_left),
        [&](size_t running) { return seconds_left() > RoundSeconds(running); });
    if (!fastest) return {};
    roster_.RecordHeat(finalists, *fastest);
    // One that dropped out behind a rival that later failed has another chance.
    if (!std::ranges::all_of(finalists, &Entrant::ok)) return {};
    return Choose(finalists, *fastest, space_.untuned());
  }

  // Samples that played no part in the choice, beside the default and the
  // hardware's limit. Nothing if the chosen kernel fails.
  std::optional<Winner> Confirm(const Choice& choice) {
    const Work work = WorkOf(request_.job);
    Entrant& chosen = *choice.winner;
    Entrant* const untuned = roster_.Ready(roster_.untuned());
    chosen.record.seconds.clear();
    if (untuned) untuned->record.seconds.clear();
    const TakeSample sample = SampleWithin([this] { return SecondsLeft(); });
    Winner winner;
    const Stopwatch phase;
    double limits_seconds = 0;
    std::vector<StageTimes> stages;
    for (int round = 0;
         round < kMinFreshRounds ||
         (round < kMaxFreshRounds && SecondsLeft() > phase.Seconds() / round);
         ++round) {
      sample(chosen);
      if (!chosen.ok()) return {};
      winner.samples_ms.push_back(1000 * chosen.record.seconds.back());
      stages.push_back(chosen.trial->LastStages());
      winner.reference_samples_ms.push_back(1000 *
                                            sampler_.reference_seconds());
      for (const auto& [name, value] : request_.backend.ReadConditions()) {
        winner.conditions[name].push_back(value);
      }
      if (round < kMinFreshRounds ||
          limits_seconds < kLimitsShare * request_.seconds) {
        const Stopwatch clock;
        winner.floor_samples_ms.push_back(
            1000 * ResampleLimits(request_.backend, request_.job.dtype, work,
                                  request_.limits)
                       .Floor(work));
        limits_seconds += clock.Seconds();
      }
      if (untuned && untuned != &chosen) sample(*untuned);
      if (untuned && untuned->ok()) {
        winner.default_samples_ms.push_back(1000 *
                                            untuned->record.seconds.back());
      }
    }
    if (!untuned || !untuned->ok()) winner.default_samples_ms.clear();
    // A short play-off on a busy machine can mislead.
    const bool is_refuted =
        roster_.untuned() != Roster::kOutsider &&
        !winner.default_samples_ms.empty() &&
        MedianRatio(winner.samples_ms, winner.default_samples_ms) > kMinGain;
    if (is_refuted) winner.samples_ms = winner.default_samples_ms;
    winner.stages_ms = MedianMilliseconds(stages);
    Summarise(is_refuted ? Choice{untuned, {}} : choice, winner);
    return winner;
  }

  void Summarise(const Choice& choice, Winner& winner) const {
    winner.job = request_.job;
    winner.candidate = choice.winner->record.candidate;
    winner.ties = choice.ties;
    winner.error = choice.winner->record.verdict.error;
    winner.time_ms = Median(winner.samples_ms);
    winner.interval_ms = MedianInterval(winner.samples_ms);
    winner.limit_fraction =
        MedianRatio(winner.floor_samples_ms, winner.samples_ms);
    if (!winner.default_samples_ms.empty())
      winner.default_time_ms = Median(winner.default_samples_ms);
    winner.repeated_samples = sampler_.repeated();
    winner.disturbed_samples = sampler_.kept_though_disturbed();
    winner.kernel_seconds = request_.stage.KernelSeconds();
    roster_.Summarise(winner);
  }

  const TuneRequest& request_;
  const Space& space_;
  Stopwatch clock_;
  Roster roster_;
  Sampler sampler_;
  std::unique_ptr<Searcher> searcher_;
  std::vector<size_t> unaffordable_;
  double call_seconds_ = 0;  // The leader's. Zero until one is warm.
  double try_seconds_ = 0;   // What the last candidate took in all.
};

}  // namespace

std::optional<Winner> Tune(const TuneRequest& request) {
  return Tuning(request).Run();
}

}  // namespace attune::tuner
