#include "tuner/cli/dry_run.h"

#include "tuner/cli/progress_bar.h"
#include "tuner/json.h"

namespace attune::tuner {
namespace {

struct Listing {
  Job job;
  std::vector<Candidate> candidates;
  std::vector<Inspection> inspections;
};

std::vector<Listing> List(const SweepOptions& options, const Backend& backend) {
  std::vector<Listing> listings;
  for (const PlannedJob& job : JobsOf(options, backend)) {
    Listing& listing = listings.emplace_back(Listing{job, {}, {}});
    const Space space(FamiliesOf(job, backend), job.overrides);
    for (size_t id = 0; id < space.size(); ++id) {
      listing.candidates.push_back(space[id]);
    }
  }
  return listings;
}

void Inspect(std::vector<Listing>& listings, Backend& backend) {
  double total = 0;
  for (const Listing& listing : listings) total += listing.candidates.size();
  ProgressBar bar;
  const Stopwatch clock;
  size_t earlier = 0;
  for (Listing& listing : listings) {
    listing.inspections = backend.Inspect(
        listing.job.problem(), listing.candidates, [&](size_t done) {
          const double fraction = (earlier + done) / total;
          bar.Update(Label(listing.job), fraction,
                     clock.Seconds() * (1 / fraction - 1));
        });
    earlier += listing.candidates.size();
  }
}

Json ListingOf(const Job& job, const Candidate& candidate,
               const Inspection& inspection) {
  Json json = {{"name", job.workload.name},
               {"kv_dtype", InfoOf(job.dtype).name}};
  json.update(ToJson(candidate));
  for (const auto& [name, value] : inspection.resources) json[name] = value;
  if (!inspection.pruned.empty()) json["pruned"] = inspection.pruned;
  return json;
}

void Print(const Job& job, const Candidate& candidate,
           const Inspection& inspection) {
  std::string line = fmt::format("{} {}", Label(job), ToString(candidate));
  for (const auto& [name, value] : inspection.resources) {
    line += fmt::format(", {} {}", name, value);
  }
  fmt::println("{}{}{}", line, inspection.pruned.empty() ? "" : "; pruned: ",
               inspection.pruned);
}

}  // namespace

int DryRun(const SweepOptions& options, Backend& backend, bool as_json) {
  std::vector<Listing> listings = List(options, backend);
  Inspect(listings, backend);
  Json all = Json::array();
  for (const auto& [job, candidates, inspections] : listings) {
    for (size_t i = 0; i < candidates.size(); ++i) {
      if (as_json) {
        all.push_back(ListingOf(job, candidates[i], inspections[i]));
      } else {
        Print(job, candidates[i], inspections[i]);
      }
    }
  }
  if (as_json) fmt::println("{}", Dump({{"candidates", all}}));
  return 0;
}

}  // namespace attune::tuner
