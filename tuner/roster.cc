#include "tuner/roster.h"

#include <algorithm>
#include <limits>

#include "tuner/errors.h"

namespace attune::tuner {
namespace {

constexpr double kFailed = std::numeric_limits<double>::infinity();

}  // namespace

Roster::Roster(const TuneRequest& request)
    : request_(request),
      space_(request.space),
      untuned_(space_[space_.starts().front()] == space_.untuned()
                   ? space_.starts().front()
                   : kOutsider),
      heats_(request.first_heat - 1) {
  for (const TrialRecord& record : request.known) {
    if (const auto id = IdOf(record.candidate)) {
      entrants_[*id].record = record;
      UpdateCost(*id);
    }
  }
}

std::optional<size_t> Roster::IdOf(const Candidate& candidate) const {
  if (candidate == space_.untuned()) return untuned_;
  const auto id = space_.Nearest(candidate);
  return id && space_[*id] == candidate ? id : std::nullopt;
}

void Roster::UpdateCost(size_t id) {
  const TrialRecord& record = entrants_.at(id).record;
  if (id == kOutsider || (record.verdict.ok() && record.cost == 0)) return;
  costs_[id] = record.verdict.ok() ? record.cost : kFailed;
}

std::optional<size_t> Roster::Leader() const {
  const auto best =
      std::ranges::min_element(costs_, {}, &Costs::value_type::second);
  if (best == costs_.end() || best->second == kFailed) return {};
  return best->first;
}

Entrant* Roster::Ready(size_t id) {
  Entrant& entrant = entrants_[id];
  if (entrant.ok() && !entrant.trial) {
    TrialRecord& record = entrant.record;
    record.candidate = id == kOutsider ? space_.untuned() : space_[id];
    try {
      entrant.trial = request_.stage.MakeTrial(record.candidate);
      record.verdict = request_.check(*entrant.trial);
    } catch (const KernelError& error) {
      record.verdict = {kFailed, error.what(),
                        dynamic_cast<const Pruned*>(&error) != nullptr};
    }
    if (!entrant.ok()) RecordFault(entrant);
  }
  return entrant.ok() ? &entrant : nullptr;
}

void Roster::RecordFault(Entrant& entrant) {
  request_.on_trial({entrant.record.candidate, entrant.record.verdict, 0, {}});
  UpdateCost(IdOf(entrant.record.candidate).value_or(kOutsider));
}

void Roster::RecordHeat(std::span<Entrant* const> heat, Entrant& reference) {
  if (!reference.ok()) return;
  if (reference.record.cost == 0)
    reference.record.cost = reference.record.seconds.back();
  ++heats_;
  for (Entrant* entrant : heat) {
    if (!entrant->ok()) continue;
    TrialRecord& record = entrant->record;
    record.cost = reference.record.cost * Median(RatiosOf(*entrant, reference));
    record.heat = heats_;
    request_.on_trial(record);
    UpdateCost(IdOf(record.candidate).value_or(kOutsider));
  }
}

void Roster::Summarise(Winner& winner) const {
  double baseline_cost = kFailed;
  for (const auto& [id, cost] : costs_) {
    if (space_.IsBaseline(id)) baseline_cost = std::min(baseline_cost, cost);
    const Verdict& verdict = entrants_.at(id).record.verdict;
    (verdict.pruned ? winner.pruned : winner.rejected) += !verdict.ok();
  }
  if (baseline_cost != kFailed) {
    winner.gain_over_baseline =
        baseline_cost / costs_.at(IdOf(winner.candidate).value_or(kOutsider));
  }
  winner.candidates = static_cast<int>(costs_.size());
  winner.space_size = static_cast<int>(space_.size());
  winner.reused = static_cast<int>(
      std::ranges::count_if(request_.known.first(request_.from_earlier_sweeps),
                            [&](const TrialRecord& record) {
                              return IdOf(record.candidate).has_value();
                            }));
}

int Roster::fatalities() const {
  return static_cast<int>(std::ranges::count_if(
      entrants_,
      [](const auto& entry) { return entry.second.record.verdict.fatal; }));
}

}  // namespace attune::tuner
