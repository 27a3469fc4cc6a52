#include "tuner/compare/recorded.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "fmt/ranges.h"
#include "tuner/errors.h"
#include "tuner/findings.h"
#include "tuner/workload_spec.h"

namespace attune::tuner::compare {
namespace {

// What two processes differ by with no sign of it in any record.
constexpr double kUnseenDrift = 1.01;
// On a busy host, kernels slow by two to four times as much as the reference
// loop does.
constexpr double kReferenceLeverage = 3;
constexpr size_t kFewSamples = 8;

using Machines = std::vector<MachineFindings>;

template <class T>
struct Pair {
  const T* before;
  const T* after;
};

std::string Names(const Machines& machines) {
  std::vector<std::string_view> names;
  for (const MachineFindings& machine : machines) names.push_back(machine.name);
  return fmt::format("{}", fmt::join(names, "; "));
}

std::vector<Pair<MachineFindings>> PairMachines(
    const Machines& before, const Machines& after, const Policy& policy,
    std::vector<std::string>& notes) {
  std::map<std::string, Pair<MachineFindings>> by_name;
  for (const MachineFindings& one : before) by_name[one.name].before = &one;
  for (const MachineFindings& one : after) by_name[one.name].after = &one;
  if (by_name.size() == before.size() + after.size()) {
    if (policy.across_machines && before.size() == 1 && after.size() == 1)
      return {{&before.front(), &after.front()}};
    throw InputError(
        "the results are from different machines: {} against {}. "
        "--across-machines compares one with one, and --machine chooses them",
        Names(before), Names(after));
  }
  std::vector<Pair<MachineFindings>> pairs;
  for (const auto& [name, pair] : by_name) {
    if (pair.before && pair.after) {
      pairs.push_back(pair);
    } else {
      notes.push_back(fmt::format("Only the {} side has {}, so it is left out.",
                                  pair.before ? "old" : "new", name));
    }
  }
  return pairs;
}

// A renamed workload is still the same one. Names only choose among equals.
std::vector<Pair<Finding>> PairJobs(const Pair<MachineFindings>& machines) {
  std::map<std::pair<std::string, DType>, std::vector<const Finding*>> equals;
  for (const Finding& finding : machines.after->findings) {
    equals[{IdentityOf(finding.job.workload), finding.job.dtype}].push_back(
        &finding);
  }
  std::vector<Pair<Finding>> pairs;
  std::set<const Finding*> paired;
  for (const Finding& finding : machines.before->findings) {
    const Finding* match = nullptr;
    for (const Finding* equal :
         equals[{IdentityOf(finding.job.workload), finding.job.dtype}]) {
      if (!match || equal->job.workload.name == finding.job.workload.name)
        match = equal;
    }
    pairs.push_back({&finding, match});
    paired.insert(match);
  }
  for (const Finding& finding : machines.after->findings) {
    if (!paired.contains(&finding)) pairs.push_back({nullptr, &finding});
  }
  return pairs;
}

// A fault, if the latest sweep found every candidate wrong. An earlier winner
// in the same file must not hide that.
const std::string* FaultOf(const Finding* finding) {
  if (!finding) return nullptr;
  const Attempt& latest = finding->attempts.back();
  if (latest.winner || latest.tried.empty() ||
      std::ranges::any_of(latest.tried, &Tried::ok)) {
    return nullptr;
  }
  return &latest.tried.front().trial->verdict.fault;
}

std::optional<Reading> ReadingOf(const Finding* finding) {
  if (!finding || !finding->winner() || FaultOf(finding)) return {};
  const Winner& winner = *finding->winner();
  return Reading{winner.candidate, winner.time_ms, winner.error};
}

bool AreTimes(const std::vector<double>& samples) {
  return !samples.empty() &&
         std::ranges::all_of(samples, [](double ms) { return ms > 0; });
}

// Of any candidate. A neighbour only adds time, and the winner is no slower
// than its rivals.
double FastestSample(const Attempt& attempt) {
  double ms = std::ranges::min(attempt.winner->samples_ms);
  for (const Tried& tried : attempt.tried) {
    if (tried.run == attempt.run && tried.ok() &&
        AreTimes(tried.trial->seconds))
      ms = std::min(ms, 1000 * std::ranges::min(tried.trial->seconds));
  }
  return ms;
}

// How much slower the machine may have been in the attempt than for `b`.
// The reference loop feels the clock rate, and the floor the bandwidth as well.
// A kernel may feel all of either or none, so this widens and never corrects.
double Handicap(const Attempt& attempt, const Winner& b) {
  const Winner& a = *attempt.winner;
  double handicap = 1;
  for (const auto& [pace, leverage] :
       {std::pair(&Winner::reference_samples_ms, kReferenceLeverage),
        std::pair(&Winner::floor_samples_ms, 1.0)}) {
    if (!AreTimes(a.*pace) || !AreTimes(b.*pace)) continue;
    const double change = Quantile(a.*pace, 0.75) / Quantile(b.*pace, 0.25);
    handicap = std::max(handicap, std::pow(change, leverage));
  }
  // The median itself may then be a disturbed sample.
  if (a.disturbed_samples > std::ssize(a.samples_ms) / 2)
    handicap *= Median(a.samples_ms) / FastestSample(attempt);
  return handicap;
}

// Whether the change may be only that one sweep missed the other's winner.
bool MayBeSearchLuck(const Winner& before, const Winner& after, Change change) {
  if (change != Change::kSlower && change != Change::kFaster) return false;
  const Winner& worse = change == Change::kSlower ? after : before;
  return before.candidate != after.candidate &&
         before.space_size == after.space_size &&
         worse.candidates < worse.space_size;
}

void CompareTimes(const Attempt& old_attempt, const Attempt& new_attempt,
                  const Policy& policy, double risk, Row& row) {
  const Winner& before = *old_attempt.winner;
  const Winner& after = *new_attempt.winner;
  if (before.time_ms == after.time_ms &&
      before.samples_ms == after.samples_ms) {
    row.ratio = {1, 1, 1};
    row.change = Change::kSame;
    row.note = "both sides hold the same measurement";
    return;
  }
  if (!AreTimes(before.samples_ms) || !AreTimes(after.samples_ms)) {
    row.note = "a side has no usable samples";
    return;
  }
  Ratio ratio = RatioOfMedians(after.samples_ms, before.samples_ms, risk);
  bool is_search_luck = false;
  // Between machines, the change of pace is what was asked for.
  if (NameOf(old_attempt.run->machine) == NameOf(new_attempt.run->machine)) {
    if (old_attempt.run->method != new_attempt.run->method) {
      row.note = "the timing method changed";
      return;
    }
    const double slowed = Handicap(new_attempt, before);
    const double hastened = Handicap(old_attempt, after);
    const auto widen = [&](Ratio narrow) {
      narrow.low /= kUnseenDrift * slowed;
      narrow.high *= kUnseenDrift * hastened;
      return narrow;
    };
    const Change undrifted = policy.Judge(ratio);
    ratio = widen(ratio);
    const Change change = policy.Judge(ratio);
    // The default is the one config that both sweeps timed as carefully.
    is_search_luck =
        MayBeSearchLuck(before, after, change) &&
        AreTimes(before.default_samples_ms) &&
        AreTimes(after.default_samples_ms) &&
        change !=
            policy.Judge(widen(RatioOfMedians(
                after.default_samples_ms, before.default_samples_ms, risk)));
    if (is_search_luck) {
      row.note =
          "the sweeps chose different winners, and the default config "
          "shows no such change";
    } else if (undrifted != Change::kSame && undrifted != change) {
      row.note = fmt::format(
          "the machine may have drifted by {:.1f}%",
          100 * (kUnseenDrift * (ratio.value > 1 ? slowed : hastened) - 1));
    }
  }
  row.ratio = ratio;
  row.change = is_search_luck ? Change::kUnclear : policy.Judge(ratio);
  if (row.change == Change::kUnclear && row.note.empty() &&
      std::min(before.samples_ms.size(), after.samples_ms.size()) <
          kFewSamples) {
    row.note = "there are few samples; sweep with a larger --budget";
  }
}

Row RowOf(const Pair<Finding>& pair, const std::string& machine,
          const Policy& policy, double risk) {
  const Finding& named = pair.after ? *pair.after : *pair.before;
  Row row{.job = named.job,
          .machine = machine,
          .before = ReadingOf(pair.before),
          .after = ReadingOf(pair.after)};
  row.job.workload.name = named.name;
  if (row.before && row.after) {
    CompareTimes(pair.before->Standing(), pair.after->Standing(), policy, risk,
                 row);
  } else if (row.after) {
    row.change = Change::kAdded;
  } else if (!row.before) {
    row.change = Change::kSkipped;
    row.note = "neither side has a winner";
  } else if (const std::string* fault = FaultOf(pair.after)) {
    row.change = Change::kBroken;
    row.note = "no candidate is correct: " + *fault;
  } else {
    row.change = Change::kVanished;
    if (pair.after) row.note = "its sweep was cut short";
  }
  return row;
}

}  // namespace

void CompareRecorded(const std::vector<RunResults>& before,
                     const std::vector<RunResults>& after, const Policy& policy,
                     Comparison& comparison) {
  const Machines old_machines = Gather(before);
  const Machines new_machines = Gather(after);
  std::vector<std::pair<std::string, Pair<Finding>>> jobs;
  int shared = 0;
  for (const auto& machines :
       PairMachines(old_machines, new_machines, policy, comparison.notes)) {
    std::string name = machines.before->name;
    if (name != machines.after->name)
      name += " against " + machines.after->name;
    for (const Pair<Finding>& pair : PairJobs(machines)) {
      jobs.emplace_back(name, pair);
      shared += pair.before && pair.after;
    }
  }
  for (const auto& [machine, pair] : jobs) {
    comparison.rows.push_back(
        RowOf(pair, machine, policy, kRisk / std::max(shared, 1)));
  }
}

}  // namespace attune::tuner::compare
