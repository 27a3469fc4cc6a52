#include "tuner/replay/replay.h"

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "tuner/search.h"

namespace attune::tuner {
namespace {

// Numbers by size, which tells a search what is near.
bool ComesBefore(const Value& a, const Value& b) {
  return std::pair(AsNumber(a), a) < std::pair(AsNumber(b), b);
}

// A parameter that a config lacks has a value of its own.
Value ValueIn(const Settings& config, const std::string& name) {
  const auto found = config.find(name);
  return found == config.end() ? Value("(absent)") : found->second;
}

std::vector<Axis> AxesOf(const std::vector<Recorded>& recording) {
  std::set<std::string> names;
  for (const Recorded& recorded : recording) {
    for (const auto& [name, value] : recorded.config) names.insert(name);
  }
  std::vector<Axis> axes;
  for (const std::string& name : names) {
    std::set<Value, decltype(&ComesBefore)> values(&ComesBefore);
    for (const Recorded& recorded : recording)
      values.insert(ValueIn(recorded.config, name));
    axes.push_back({name, "", {values.begin(), values.end()}});
  }
  return axes;
}

Point Locate(const std::vector<Axis>& axes, const Settings& config) {
  Point point;
  for (const Axis& axis : axes) {
    const auto place = std::ranges::lower_bound(
        axis.values, ValueIn(config, axis.name), ComesBefore);
    point.push_back(place - axis.values.begin());
  }
  return point;
}

FamilySpace FamilyOf(const std::vector<Recorded>& recording) {
  FamilySpace family;
  family.axes = AxesOf(recording);
  for (const Axis& axis : family.axes)
    family.untuned[axis.name] = axis.values.front();
  for (const Recorded& recorded : recording)
    family.points.push_back(Locate(family.axes, recorded.config));
  // The order of the file, which may be that of the times, must give no hint.
  std::ranges::sort(family.points);
  // Only the listed points become members, so no other needs refusing.
  family.signature = [axes = family.axes](const Settings& settings) {
    return Locate(axes, settings);
  };
  return family;
}

}  // namespace

Replay::Replay(const std::vector<Recorded>& recording)
    : space_({FamilyOf(recording)}, {}),
      costs_(space_.size(), std::numeric_limits<double>::infinity()) {
  std::map<Point, size_t> ids;
  for (size_t id = 0; id < size(); ++id) ids[space_.PointOf(id)] = id;
  for (const Recorded& recorded : recording) {
    double& cost = costs_[ids.at(Locate(space_.AxesOf(0), recorded.config))];
    cost = std::min(cost, recorded.cost);
  }
}

double Replay::optimum() const { return std::ranges::min(costs_); }

double Replay::Run(std::string_view strategy, size_t evaluations,
                   uint64_t seed) const {
  const auto searcher = MakeSearcher(strategy, space_, seed);
  Costs tried;
  while (tried.size() < std::min(evaluations, size())) {
    for (const size_t id : searcher->Propose(tried)) {
      if (tried.size() < evaluations) tried[id] = costs_[id];
    }
  }
  return optimum() / costs_[Ranking(tried).front()];
}

}  // namespace attune::tuner
