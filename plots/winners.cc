// What won, by how much over the default and the peers, and how near the limit.

#include <algorithm>
#include <cmath>
#include <set>

#include "plots/answers.h"
#include "tuner/measure.h"
#include "tuner/workload_spec.h"

namespace attune::plots {
namespace {

using Findings = std::vector<const Finding*>;
constexpr std::string_view kNone = "–";

const PeerTime* BestPeer(const Evidence& evidence, const Finding* finding) {
  const PeerTime* best = nullptr;
  for (const PeerTime& peer : evidence.peers.at(finding)) {
    if (peer.time_ms && (!best || peer.time_ms < best->time_ms)) best = &peer;
  }
  return best;
}

// How many times faster the winner is.
std::optional<double> GainOver(std::optional<double> time_ms,
                               const Winner& winner) {
  if (!time_ms) return {};
  return *time_ms / winner.time_ms;
}

std::optional<double> GainOver(const PeerTime* peer, const Winner& winner) {
  return peer ? GainOver(peer->time_ms, winner) : std::nullopt;
}

std::string Percent(double fraction) {
  return fmt::format("{:.0f}%", 100 * fraction);
}

std::string GeometricMean(const std::vector<double>& ratios, size_t of) {
  if (ratios.empty()) return std::string(kNone);
  std::string mean = Times(tuner::GeometricMean(ratios));
  if (ratios.size() == of) return mean;
  return fmt::format("{} on {} of them", mean, ratios.size());
}

std::vector<std::string> SummaryRow(const Evidence& evidence,
                                    const Findings& findings) {
  std::vector<double> over_default;
  std::vector<double> over_peer;
  std::vector<double> fractions;
  for (const Finding* finding : findings) {
    const Winner& winner = *finding->winner();
    if (const auto gain = GainOver(winner.default_time_ms, winner))
      over_default.push_back(*gain);
    if (const auto gain = GainOver(BestPeer(evidence, finding), winner))
      over_peer.push_back(*gain);
    fractions.push_back(winner.limit_fraction);
  }
  return {std::string(findings.front()->dtype()),
          std::to_string(findings.size()),
          GeometricMean(over_default, findings.size()),
          GeometricMean(over_peer, findings.size()),
          Percent(tuner::Median(fractions)),
          fmt::format("{} to {}", Percent(std::ranges::min(fractions)),
                      Percent(std::ranges::max(fractions)))};
}

std::vector<Figure> SpeedFigures(const Evidence& evidence,
                                 const Findings& findings) {
  const std::string dtype(findings.front()->dtype());
  Figure figure{"speed", fmt::format("Attention with a KV cache in {}", dtype),
                evidence.machine.name + ". Longer bars are faster.", dtype};
  for (const Finding* finding : findings) {
    const Winner& winner = *finding->winner();
    double slot = 0;
    // Ranks 0 and 1 are Attune's, and the peers share the next.
    const auto add = [&](const std::string& who, double rank, double time_ms) {
      figure.rows.push_back(
          {{"workload", finding->name},
           {"who", who},
           {"rank", rank},
           {"slot", slot++},
           {"share", winner.limit_fraction * winner.time_ms / time_ms},
           {"time", Milliseconds(time_ms)},
           {"gain", time_ms / winner.time_ms}});
    };
    add("Attune, tuned", 0, winner.time_ms);
    if (winner.default_time_ms)
      add("Attune, default", 1, *winner.default_time_ms);
    for (const PeerTime& peer : evidence.peers.at(finding)) {
      if (peer.time_ms) add(peer.peer, 2, *peer.time_ms);
    }
  }
  return InPages(figure, /*per_page=*/24);
}

// Results hold only the limit that binds each job. The best of each kind gives
// the roof, which is known no further than the jobs reach.
Figure Roofline(const Evidence& evidence, const Findings& findings) {
  const std::string dtype(findings.front()->dtype());
  Figure figure{
      "roofline", fmt::format("Roofline with a KV cache in {}", dtype),
      evidence.machine.name +
          ". The line is the measured limit, and the points are the winners.",
      dtype};
  tuner::Limits roof;
  std::set<double> intensities;
  for (const Finding* finding : findings) {
    const Winner& winner = *finding->winner();
    const tuner::Work work = tuner::WorkOf(winner.job);
    const double seconds = winner.time_ms / 1000;
    const double floor = seconds * winner.limit_fraction;
    if (!(floor > 0 && work.flops > 0)) continue;
    roof.peak_flops = std::max(roof.peak_flops, work.flops / floor);
    roof.read_bytes = std::max(roof.read_bytes, work.bytes / floor);
    intensities.insert(work.flops / work.bytes);
    figure.rows.push_back({{"workload", finding->name},
                           {"intensity", work.flops / work.bytes},
                           {"gflops", work.flops / seconds / 1e9},
                           {"share", winner.limit_fraction},
                           {"limit", work.flops / floor / 1e9}});
  }
  if (intensities.empty()) return figure;
  for (const double intensity :
       {*intensities.begin(), roof.peak_flops / roof.read_bytes,
        *intensities.rbegin()}) {
    figure.rows.push_back(
        {{"intensity", intensity},
         {"gflops",
          std::min(roof.peak_flops, intensity * roof.read_bytes) / 1e9}});
  }
  return figure;
}

Table WinnersTable(const Evidence& evidence) {
  Table table{"<<>>>>><<<",
              {"Workload", "Dtype", "Time", "Over default", "Over best peer",
               "Of limit", "Error", "Winner", "Shape", "Commit"}};
  for (const Finding* finding : evidence.won) {
    const Winner& winner = *finding->winner();
    const PeerTime* const peer = BestPeer(evidence, finding);
    const auto over_default = GainOver(winner.default_time_ms, winner);
    const auto over_peer = GainOver(peer, winner);
    table.rows.push_back(
        {finding->name, std::string(finding->dtype()),
         Milliseconds(winner.time_ms),
         over_default ? Times(*over_default) : std::string(kNone),
         over_peer ? fmt::format("{} {}", peer->peer, Times(*over_peer))
                   : std::string(kNone),
         Percent(winner.limit_fraction), fmt::format("{:.1e}", winner.error),
         ToString(winner.candidate), FormatWorkload(winner.job.workload),
         finding->Standing().run->build.commit});
  }
  table.fold =
      fmt::format("Every winner and its config ({})", table.rows.size());
  table.starts_open = true;
  return table;
}

Table PeerNotes(const Evidence& evidence) {
  Table table{"<<<", {"Workload", "Peer", "Note"}};
  for (const Finding* finding : evidence.won) {
    for (const PeerTime& peer : evidence.peers.at(finding)) {
      if (peer.time_ms && !peer.note.empty())
        table.rows.push_back({finding->Label(), peer.peer, peer.note});
    }
  }
  table.fold = fmt::format("Notes on the peers' times ({})", table.rows.size());
  return table;
}

Table Sweeps(const Evidence& evidence) {
  Table table{"<<<<<", {"Started", "Commit", "Built with", "System", "Timing"}};
  for (const tuner::RunRecord* run : evidence.machine.runs) {
    std::string system = run->machine.system;
    for (const auto& [name, value] : run->machine.details)
      system += fmt::format(", {} {}", name, value);
    table.rows.push_back({run->started, run->build.commit,
                          run->build.compiler + " " + run->build.flags, system,
                          run->method});
  }
  table.fold =
      fmt::format("The sweeps behind this report ({})", table.rows.size());
  return table;
}

}  // namespace

Answer WhatWon(const Evidence& evidence) {
  if (evidence.won.empty())
    return {{"No workload has a winner.", {}, Sweeps(evidence)}};
  std::map<DType, Findings> by_dtype;
  for (const Finding* finding : evidence.won)
    by_dtype[finding->job.dtype].push_back(finding);

  Table summary{"<>>>>>",
                {"KV dtype", "Workloads", "Over default", "Over best peer",
                 "Of limit, median", "Range"}};
  std::vector<Figure> speeds;
  std::vector<Figure> rooflines;
  for (const auto& [dtype, findings] : by_dtype) {
    summary.rows.push_back(SummaryRow(evidence, findings));
    std::ranges::move(SpeedFigures(evidence, findings),
                      std::back_inserter(speeds));
    rooflines.push_back(Roofline(evidence, findings));
  }
  return {{"Each workload's latest winner counts. Gains are geometric means, "
           "and above 1 the winner is faster.",
           {},
           summary},
          {"", speeds, WinnersTable(evidence)},
          {"", {}, PeerNotes(evidence)},
          {"The limit is the time that the arithmetic alone would take, or "
           "reading the cache alone if that is longer. " +
               evidence.machine.runs.back()->machine.limit_note,
           rooflines, Sweeps(evidence)}};
}

}  // namespace attune::plots
