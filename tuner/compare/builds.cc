#include "tuner/compare/builds.h"

#include <algorithm>
#include <cmath>

#include "tuner/compare/match.h"
#include "tuner/stopwatch.h"

namespace attune::tuner::compare {
namespace {

using FaultKind = Match::Fault::Kind;

// The time set aside to time a retuned config, and for all retuning at most.
constexpr int kRoundsToRetime = 3;
constexpr double kMaxRetuningShare = 0.6;

// One job's way through the comparison.
struct Entry {
  Row row;
  std::unique_ptr<Match> same_config = {};  // The old winner on both builds.
  std::unique_ptr<Match> retuned = {};
};

// Why the program cannot run the job at all, or nothing.
std::optional<std::string> Objection(const Program& program, const Job& job) {
  try {
    const Runner runner(program, job, /*candidate=*/nullptr);
    return {};
  } catch (const Unsupported& error) {
    return error.what();
  } catch (const ChildError&) {
    return {};  // It will fail again where there is a config to blame.
  }
}

class Comparing {
 public:
  explicit Comparing(const Contest& contest)
      : contest_(contest), random_(std::random_device()()) {}

  std::vector<Row> Run() {
    for (const Job& job : contest_.jobs) {
      entries_.push_back({{job, contest_.after.machine()}});
      Enter(entries_.back());
    }
    uncounted_seconds_ = tuning_seconds_;
    Play(&Entry::same_config,
         [&] { return contest_.seconds - SecondsToRetune(); });
    for (Entry& entry : entries_) {
      if (entry.same_config) Conclude(entry);
    }
    Play(&Entry::retuned, [&] { return contest_.seconds; });
    std::vector<Row> rows;
    for (Entry& entry : entries_) {
      if (entry.retuned) ConcludeRetuned(*entry.retuned, entry.row);
      rows.push_back(entry.row);
    }
    return rows;
  }

 private:
  double Seconds() const { return clock_.Seconds() - uncounted_seconds_; }

  std::unique_ptr<Match> Start(const Job& job, const Candidate& before,
                               const Candidate& after) {
    auto match =
        std::make_unique<Match>(job, Match::Player{&contest_.before, before},
                                Match::Player{&contest_.after, after},
                                contest_.policy, kRisk / contest_.jobs.size());
    match->PlayRound(random_);
    return match;
  }

  Candidate Tune(const Program& program, const Job& job) {
    contest_.say(fmt::format("Tuning {} for {}", Label(job), program.name()));
    const Stopwatch clock;
    Candidate winner = program.Tune(job);
    tuning_seconds_ += clock.Seconds();
    return winner;
  }

  // Finds an old winner that works on the old build, and plays a first round.
  void Enter(Entry& entry) {
    Row& row = entry.row;
    if (const auto why = Objection(contest_.before, row.job)) {
      row.change = Objection(contest_.after, row.job) ? Change::kSkipped
                                                      : Change::kAdded;
      row.note = *why;
      return;
    }
    if (const auto winner =
            WinnerIn(contest_.recorded, contest_.before.machine(), row.job)) {
      entry.same_config = Start(row.job, *winner, *winner);
      const auto& fault = entry.same_config->fault();
      if (!fault || fault->side == Match::kNew) return;
      contest_.say(fmt::format("The recorded winner of {} is of no use: {}",
                               Label(row.job), fault->what));
      entry.same_config.reset();
    }
    try {
      const Candidate winner = Tune(contest_.before, row.job);
      entry.same_config = Start(row.job, winner, winner);
    } catch (const ChildError& error) {
      row.note = fmt::format("the old build failed: {}", error.what());
    }
  }

  // Time goes to the match that is nearest to showing a slowdown. Shared evenly
  // on a noisy machine, it would leave every one unclear.
  void Play(std::unique_ptr<Match> Entry::* which,
            const std::function<double()>& deadline) {
    const auto can_play = [&](const Match* match) {
      return match && !match->IsOver() &&
             Seconds() + match->round_seconds() <= deadline();
    };
    const auto cost = [&](const Entry& entry) {
      const Match* match = (entry.*which).get();
      return can_play(match) ? match->SecondsToProveSlower() : INFINITY;
    };
    for (int rounds = 1; !entries_.empty(); ++rounds) {
      Match* const match =
          ((*std::ranges::min_element(entries_, {}, cost)).*which).get();
      if (!can_play(match)) return;
      match->PlayRound(random_);
      if (rounds % 12 == 0)
        contest_.say(
            fmt::format("{} more rounds, {:.0f} s so far", rounds, Seconds()));
    }
  }

  double SecondsToRetune() const {
    double seconds = 0;
    for (const Entry& entry : entries_) {
      const Match* match = entry.same_config.get();
      if (!match || match->fault() || match->Outcome() != Change::kSlower)
        continue;
      seconds += contest_.after.options().sweep_seconds +
                 kRoundsToRetime * match->round_seconds();
    }
    return std::min(seconds, kMaxRetuningShare * contest_.seconds);
  }

  void Conclude(Entry& entry) {
    const Match& match = *entry.same_config;
    Row& row = entry.row;
    const Reading before = match.ReadingOf(Match::kOld);
    row.before = before;
    if (const auto& fault = match.fault()) {
      row.note = fault->what;
      if (fault->side == Match::kOld) {
        row.note = "the old build failed: " + fault->what;
      } else if (fault->kind == FaultKind::kUnsupported) {
        row.change = Change::kVanished;
      } else if (fault->kind == FaultKind::kFailed) {
        row.change = Change::kBroken;
      } else {
        row.note = "the old winner is not valid any more: " + fault->what;
        Retune(entry, before.candidate);
      }
      return;
    }
    row.after = match.ReadingOf(Match::kNew);
    if (contest_.before.method() != contest_.after.method()) {
      row.note = "the timing method changed";
      return;
    }
    row.ratio = match.ratio();
    row.change = match.Outcome();
    if (row.change == Change::kSlower) Retune(entry, before.candidate);
  }

  void Retune(Entry& entry, const Candidate& old_winner) {
    Row& row = entry.row;
    try {
      const Candidate winner = Tune(contest_.after, row.job);
      if (row.after && winner == old_winner) {
        row.cause = Cause::kKernel;
        row.note = "retuning finds the same config";
      } else {
        entry.retuned = Start(row.job, old_winner, winner);
      }
    } catch (const ChildError& error) {
      NoteFailedRetuning(error.what(), row);
    }
  }

  static void NoteFailedRetuning(std::string_view why, Row& row) {
    if (!row.after) row.change = Change::kBroken;
    row.note = fmt::format("retuning failed: {}", why);
  }

  void ConcludeRetuned(const Match& match, Row& row) const {
    if (const auto& fault = match.fault())
      return NoteFailedRetuning(fault->what, row);
    row.retuned = match.ReadingOf(Match::kNew);
    if (contest_.before.method() != contest_.after.method()) return;
    const Ratio ratio = match.ratio();
    row.retuned_ratio = ratio;
    if (!row.after) {
      row.before = match.ReadingOf(Match::kOld);
      row.change = match.Outcome();
    }
    if (match.Outcome() == Change::kSlower) {
      row.cause = Cause::kKernel;
    } else if (ratio.high <= 1 + contest_.policy.threshold || !row.after) {
      row.cause = Cause::kStaleConfig;
    }
  }

  const Contest& contest_;
  std::mt19937_64 random_;
  std::vector<Entry> entries_;
  Stopwatch clock_;
  double tuning_seconds_ = 0;
  double uncounted_seconds_ = 0;
};

}  // namespace

std::vector<Row> CompareBuilds(const Contest& contest) {
  return Comparing(contest).Run();
}

}  // namespace attune::tuner::compare
