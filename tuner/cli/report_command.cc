#include <algorithm>
#include <functional>
#include <set>

#include "fmt/ranges.h"
#include "plots/render.h"
#include "tuner/cli/commands.h"
#include "tuner/errors.h"
#include "tuner/json.h"

namespace attune::tuner {
namespace {

using plots::Figure;
using Figures = std::vector<const Figure*>;

Figures FiguresOf(const plots::Report& report) {
  Figures figures;
  for (const plots::Section& section : report.sections) {
    for (const plots::Answer& answer : section.answers) {
      for (const plots::Part& part : answer) {
        for (const Figure& figure : part.figures) figures.push_back(&figure);
      }
    }
  }
  return figures;
}

// By its name, without the machine or the option where one figure remains.
const Figure* Choose(const Figures& figures, const std::string& name) {
  Figures exact;
  Figures near;
  std::set<std::string> charts;
  for (const Figure* figure : figures) {
    const std::string own = Path(figure->name).filename();
    if (figure->name == name || own == name) exact.push_back(figure);
    if (figure->name.starts_with(name) || own.starts_with(name))
      near.push_back(figure);
    charts.insert(figure->chart);
  }
  const Figures& matches = exact.empty() ? near : exact;
  if (matches.size() == 1) return matches.front();
  if (matches.empty()) {
    throw InputError("there is no chart {:?}; the names start with {}", name,
                     fmt::join(charts, ", "));
  }
  std::vector<std::string> names;
  for (const Figure* figure : matches) names.push_back(figure->name);
  throw InputError("{:?} could be any of {}", name, fmt::join(names, ", "));
}

// A filter leaves lines unused on purpose. Otherwise a name is probably wrong.
void WarnOfUnusedPeers(const Path& file, std::span<const PeerTime> times,
                       std::span<const MachineFindings> machines) {
  const auto is_used = [&](const PeerTime& time) {
    return std::ranges::any_of(machines, [&](const MachineFindings& machine) {
      return time.IsFor(machine.runs.back()->machine) &&
             std::ranges::any_of(machine.findings, [&](const Finding& finding) {
               return finding.name == time.workload &&
                      finding.job.dtype == time.dtype;
             });
    });
  };
  const auto first = std::ranges::find_if_not(times, is_used);
  if (first == times.end()) return;
  fmt::println(stderr,
               "attune: {}: {} of {} times match no result, such as {:?} in {} "
               "on {:?}",
               file.string(),
               std::ranges::count_if(times, std::not_fn(is_used)), times.size(),
               first->workload, InfoOf(first->dtype).name, first->device);
}

plots::Report ReportOn(const ResultsSet& results, bool is_filtered) {
  const std::vector<MachineFindings> machines = Gather(results.runs);
  std::vector<PeerTime> peers;
  std::set<Path> seen;
  for (const Path& file : results.peers_files) {
    const std::vector<PeerTime> times = ReadPeerTimes(file);
    if (seen.insert(file).second && !is_filtered)
      WarnOfUnusedPeers(file, times, machines);
    peers.insert(peers.end(), times.begin(), times.end());
  }
  return plots::MakeReport(machines, peers, CommitsInOrder(results));
}

struct Pictures {
  Figures figures;
  std::vector<std::string> paths;
};

Pictures PicturesAskedFor(const Arguments& arguments, const Figures& figures) {
  Pictures pictures;
  for (const std::string& request : arguments.pictures) {
    const size_t equals = request.find('=');
    if (equals == request.npos || equals == 0 || equals + 1 == request.size())
      throw InputError("--picture takes CHART=FILE, not {:?}", request);
    pictures.figures.push_back(Choose(figures, request.substr(0, equals)));
    pictures.paths.push_back(request.substr(equals + 1));
  }
  if (arguments.svg_folder.empty()) return pictures;
  for (const Figure* figure : figures) {
    pictures.figures.push_back(figure);
    pictures.paths.push_back(Path(arguments.svg_folder) /
                             (figure->name + ".svg"));
  }
  return pictures;
}

}  // namespace

int ReportCommand(const Arguments& arguments) {
  const Filter filter = FilterOf(arguments);
  ResultsSet results = ReadResultsSet(arguments.paths.empty()
                                          ? std::vector<std::string>{"results"}
                                          : arguments.paths,
                                      filter);
  results.peers_files.insert(results.peers_files.end(), arguments.peers.begin(),
                             arguments.peers.end());
  const plots::Report report =
      ReportOn(results, !filter.names.empty() || !filter.machines.empty() ||
                            !filter.dtypes.empty());
  const Figures figures = FiguresOf(report);
  const Pictures pictures = PicturesAskedFor(arguments, figures);

  std::string page = arguments.output;
  if (page.empty() && pictures.paths.empty()) page = "report.html";
  std::vector<std::string> outputs = pictures.paths;
  if (!page.empty()) outputs.push_back(page);
  // Nothing is written unless everything can be.
  std::set<Path> distinct;
  for (const std::string& output : outputs) {
    RequireExpendable(output, results);
    if (!distinct.insert(std::filesystem::absolute(output).lexically_normal())
             .second)
      throw InputError("{} is named for two outputs", output);
  }
  std::vector<std::string> texts = plots::RenderSvgs(pictures.figures);
  if (!page.empty()) texts.push_back(plots::RenderPage(report));
  for (size_t i = 0; i < outputs.size(); ++i) {
    ReplaceFile(outputs[i], texts.at(i));
    fmt::println(stderr, "Wrote {}", outputs[i]);
  }
  if (!plots::WhyNoCharts().empty())
    fmt::println(stderr, "attune: {}", plots::WhyNoCharts());

  if (arguments.json) {
    std::vector<std::string> charts;
    for (const Figure* figure : figures) charts.push_back(figure->name);
    fmt::println("{}", Dump({{"page", page.empty() ? Json() : Json(page)},
                             {"pictures", pictures.paths},
                             {"charts", charts}}));
  }
  return 0;
}

}  // namespace attune::tuner
