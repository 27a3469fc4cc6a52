#include "bench/peers/report.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "bench/peers/elements.h"
#include "fmt/ranges.h"
#include "tuner/build_info.h"
#include "tuner/cli/table.h"
#include "tuner/dtypes.h"
#include "tuner/json.h"
#include "tuner/workload_spec.h"

namespace attune::bench::peers {
namespace {

using tuner::InfoOf;
using tuner::Json;

bool PeersHave(DType dtype) {
  return std::ranges::count(kPeerDTypes, dtype) > 0;
}

std::map<DType, double> GeometricMeans(
    std::span<const Comparison> comparisons) {
  std::map<DType, std::vector<double>> ratios;
  for (const Comparison& comparison : comparisons) {
    if (const auto ratio = comparison.BestRatio())
      ratios[comparison.job.dtype].push_back(*ratio);
  }
  std::map<DType, double> means;
  for (const auto& [dtype, own] : ratios)
    means[dtype] = tuner::GeometricMean(own);
  return means;
}

std::string Milliseconds(double seconds) {
  return seconds > 0 ? fmt::format("{:#.4g}", 1e3 * seconds) : "-";
}

tuner::TableRow RowOf(const Comparison& comparison) {
  tuner::TableRow row = {comparison.job.workload.name,
                         std::string(InfoOf(comparison.job.dtype).name),
                         Milliseconds(comparison.seconds)};
  for (const PeerResult& peer : comparison.peers)
    row.push_back(Milliseconds(peer.seconds));
  const auto ratio = comparison.BestRatio();
  row.push_back(ratio ? fmt::format("{:.2f}x", *ratio) : "-");
  for (const PeerResult& peer : comparison.peers)
    row.push_back(peer.form ? ToString(*peer.form) : "none");
  row.push_back(comparison.candidate);
  return row;
}

std::set<std::string> NotesOn(std::span<const Peer> peers,
                              std::span<const Comparison> comparisons) {
  std::set<std::string> notes;
  for (const Comparison& comparison : comparisons) {
    const std::string& name = comparison.job.workload.name;
    const std::string_view dtype = InfoOf(comparison.job.dtype).name;
    if (!PeersHave(comparison.job.dtype)) {
      notes.insert(fmt::format(
          "{} is set against the peers' best form in any of f32, bf16 and f16.",
          dtype));
    }
    if (!comparison.fault.empty()) {
      notes.insert(fmt::format("{}: Attune is wrong in {}: {}", name, dtype,
                               comparison.fault));
    }
    for (size_t i = 0; i < peers.size(); ++i) {
      const PeerResult& peer = comparison.peers[i];
      if (!peer.left_out.empty()) {
        notes.insert(fmt::format("{}: {} leaves out {}.", name, peers[i].name,
                                 fmt::join(peer.left_out, ", ")));
      }
      if (!peer.form && !peer.attempts.empty()) {
        notes.insert(fmt::format("{}: {} has no right form in {}: {}", name,
                                 peers[i].name, dtype,
                                 peer.attempts.front().fault));
      }
    }
  }
  return notes;
}

Json PositiveOrNull(double value) {
  return value > 0 ? Json(tuner::Rounded(value)) : Json();
}
Json TextOrNull(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json JsonOf(const PeerResult& peer) {
  Json attempts = Json::array();
  for (const Attempt& attempt : peer.attempts) {
    attempts.push_back(
        {{"form", ToString(attempt.form)},
         {"rough_time_ms", PositiveOrNull(1e3 * attempt.seconds)},
         {"fault", TextOrNull(attempt.fault)}});
  }
  return {{"form", peer.form ? Json(ToString(*peer.form)) : Json()},
          {"time_ms", PositiveOrNull(1e3 * peer.seconds)},
          {"over_attune", PositiveOrNull(peer.ratio)},
          {"left_out", peer.left_out},
          {"attempts", attempts}};
}

std::string NoteOn(const PeerResult& peer) {
  if (!peer.form)
    return peer.attempts.empty() ? "no right form"
                                 : peer.attempts.front().fault;
  std::string note = ToString(*peer.form);
  if (!peer.left_out.empty())
    note += fmt::format("; leaves out {}", fmt::join(peer.left_out, ", "));
  return note;
}

}  // namespace

void PrintText(const tuner::Machine& machine, std::span<const Peer> peers,
               std::span<const Comparison> comparisons) {
  fmt::print("{}, threads: {}", machine.device, machine.threads);
  for (const Peer& peer : peers) fmt::print(", {} {}", peer.name, peer.version);
  fmt::println("\n");

  tuner::TableRow heading = {"workload", "dtype", "Attune ms"};
  for (const Peer& peer : peers) heading.push_back(peer.name + " ms");
  heading.emplace_back("best / Attune");
  std::string alignment = "<<";
  alignment.resize(heading.size(), '>');
  for (const Peer& peer : peers) heading.push_back(peer.name + " form");
  heading.emplace_back("Attune config");
  alignment.resize(heading.size(), '<');
  std::vector<tuner::TableRow> rows = {heading};
  for (const Comparison& comparison : comparisons)
    rows.push_back(RowOf(comparison));
  tuner::PrintTable(alignment, rows);

  fmt::println(
      "\nAttune's times include appending to the cache, and the peers' do "
      "not.");
  for (const std::string& note : NotesOn(peers, comparisons))
    fmt::println("{}", note);
  std::vector<std::string> means;
  for (const auto& [dtype, mean] : GeometricMeans(comparisons)) {
    means.push_back(fmt::format("{:.2f}x in {}", mean, InfoOf(dtype).name));
  }
  if (!means.empty())
    fmt::println("Geometric mean of best peer / Attune: {}",
                 fmt::join(means, ", "));
}

void PrintJson(const tuner::Machine& machine, std::span<const Peer> peers,
               std::span<const Comparison> comparisons) {
  Json json = {{"machine", machine}, {"build", tuner::ThisBuild()}};
  for (const Peer& peer : peers)
    json["peer_versions"][peer.name] = peer.version;
  for (const Comparison& comparison : comparisons) {
    Json entry = {{"name", comparison.job.workload.name},
                  {"workload", tuner::FormatWorkload(comparison.job.workload)},
                  {"kv_dtype", InfoOf(comparison.job.dtype).name},
                  {"candidate", comparison.candidate},
                  {"fault", TextOrNull(comparison.fault)},
                  {"time_ms", PositiveOrNull(1e3 * comparison.seconds)},
                  {"rounds", comparison.rounds},
                  {"best_peer_over_attune",
                   PositiveOrNull(comparison.BestRatio().value_or(0))}};
    for (size_t i = 0; i < peers.size(); ++i)
      entry["peers"][peers[i].name] = JsonOf(comparison.peers[i]);
    json["comparisons"].push_back(entry);
  }
  json["notes"] = NotesOn(peers, comparisons);
  json["geometric_means"] = Json::object();
  for (const auto& [dtype, mean] : GeometricMeans(comparisons)) {
    json["geometric_means"][InfoOf(dtype).name] = tuner::Rounded(mean);
  }
  fmt::println("{}", tuner::Dump(json));
}

std::vector<tuner::PeerTime> PeerTimesOf(
    const tuner::Machine& machine, std::span<const Peer> peers,
    std::span<const Comparison> comparisons) {
  std::vector<tuner::PeerTime> times;
  for (const Comparison& comparison : comparisons) {
    if (!comparison.fault.empty()) continue;
    for (size_t i = 0; i < peers.size(); ++i) {
      const PeerResult& peer = comparison.peers[i];
      times.push_back({.device = machine.device,
                       .threads = machine.threads,
                       .workload = comparison.job.workload.name,
                       .dtype = comparison.job.dtype,
                       .peer = peers[i].name,
                       .time_ms = peer.seconds > 0
                                      ? std::optional(1e3 * peer.seconds)
                                      : std::nullopt,
                       .note = NoteOn(peer)});
    }
  }
  return times;
}

}  // namespace attune::bench::peers
