#include "tuner/space.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "fmt/ranges.h"
#include "tuner/errors.h"
#include "tuner/spelling.h"
#include "tuner/text.h"

namespace attune::tuner {
namespace {

constexpr std::string_view kFamilyKey = "family";
constexpr size_t kMaxPoints = 1'000'000;

bool SameText(const Value& a, const Value& b) {
  return Lower(ToString(a)) == Lower(ToString(b));
}

void RequireKnownAxes(const std::vector<FamilySpace>& families,
                      const Overrides& overrides) {
  std::set<std::string_view> known = {kFamilyKey};
  for (const FamilySpace& family : families) {
    for (const Axis& axis : family.axes) known.insert(axis.name);
  }
  for (const auto& [name, values] : overrides) {
    if (known.contains(name)) continue;
    Words axes = {"kv_dtype"};
    axes.append_range(known);
    throw Unknown("axis", name, "axes", axes);
  }
}

// Returns false if the overrides leave this family out.
bool Override(const Overrides& overrides, FamilySpace& family) {
  for (const auto& [name, values] : overrides) {
    if (name == kFamilyKey) {
      const auto names_it = [&](const Value& value) {
        return SameText(value, family.family);
      };
      if (std::ranges::none_of(values, names_it)) return false;
      continue;
    }
    const auto axis = std::ranges::find(family.axes, name, &Axis::name);
    if (axis == family.axes.end()) return false;
    family.points.clear();  // They index the old values.
    const std::vector<Value> usual = std::exchange(axis->values, values);
    for (Value& value : axis->values) {
      for (const Value& spelling : usual) {
        if (SameText(value, spelling)) value = spelling;
      }
    }
  }
  return true;
}

void MarkUsed(const std::string& name, const Value& used, Overrides& unused) {
  if (const auto found = unused.find(name); found != unused.end()) {
    std::erase_if(found->second,
                  [&](const Value& value) { return SameText(value, used); });
  }
}

// The last axis varies fastest.
std::vector<Point> EveryPoint(const std::vector<Axis>& axes) {
  size_t count = 1;
  for (const Axis& axis : axes) {
    count *= axis.values.size();
    if (count > kMaxPoints) {
      throw InputError("--set gives more than {} combinations", kMaxPoints);
    }
  }
  std::vector<Point> points(count, Point(axes.size()));
  for (size_t i = 0; i < count; ++i) {
    for (size_t axis = axes.size(), rest = i; axis-- > 0;) {
      points[i][axis] = static_cast<int>(rest % axes[axis].values.size());
      rest /= axes[axis].values.size();
    }
  }
  return points;
}

// From 0 for equal values to 1 for unrelated ones.
double Unlikeness(const Value& wanted, const Value& offered) {
  const std::optional<double> a = AsNumber(wanted);
  const std::optional<double> b = AsNumber(offered);
  if (!a || !b) return wanted == offered ? 0 : 1;
  const double gap = std::abs(*a - *b);
  return gap / (gap + std::max(std::abs(*a), 1.0));
}

}  // namespace

std::string ToString(const Value& value) {
  return std::visit([](const auto& v) { return fmt::to_string(v); }, value);
}

std::string ToString(const Candidate& candidate) {
  std::string text = candidate.family;
  for (const auto& [axis, value] : candidate.config) {
    text += fmt::format(" {}={}", axis, ToString(value));
  }
  return text;
}

std::optional<double> AsNumber(const Value& value) {
  if (const int* number = std::get_if<int>(&value)) return *number;
  const auto number = ParseNumber<double>(std::get<std::string>(value));
  return number && std::isfinite(*number) ? number : std::nullopt;
}

int SizeOf(const Settings& settings, std::string_view axis) {
  const auto found = settings.find(axis);
  if (found == settings.end()) return 0;
  const int* size = std::get_if<int>(&found->second);
  return size ? *size : 0;
}

std::vector<Value> SizesUpTo(const std::vector<int>& sizes, int max,
                             int untuned) {
  std::set<int> values = {untuned};
  for (const int size : sizes) values.insert(std::min(size, max));
  return {values.begin(), values.end()};
}

void ParseOverride(std::string_view text, Overrides& overrides) {
  const std::vector<std::string_view> sides = Split(text, '=');
  if (sides.size() != 2 || sides[1].empty()) {
    throw InputError("--set takes axis=v1,v2, not {:?}", text);
  }
  std::vector<Value>& values = overrides[Lower(sides[0])];
  for (const std::string_view word : Split(sides[1], ',')) {
    const std::optional<int> number = ParseNumber<int>(word);
    values.push_back(number ? Value(*number) : Value(std::string(word)));
  }
}

Space::Space(const std::vector<FamilySpace>& families,
             const Overrides& overrides)
    : untuned_{families.at(0).family, families.at(0).untuned} {
  RequireKnownAxes(families, overrides);
  Overrides unused = overrides;
  for (FamilySpace family : families) {
    if (!Override(overrides, family)) continue;
    if (family.unavailable.empty()) {
      AddGrid(std::move(family), unused);
    } else if (overrides.contains(kFamilyKey)) {
      throw InputError("family {} is unavailable: {}", family.family,
                       family.unavailable);
    }
  }
  std::vector<std::string> refused;
  for (const auto& [name, values] : unused) {
    for (const Value& value : values) {
      refused.push_back(fmt::format("{}={}", name, ToString(value)));
    }
  }
  if (!refused.empty()) {
    throw InputError("no valid candidate has {}; see `attune list`",
                     fmt::join(refused, " with "));
  }
}

void Space::AddGrid(FamilySpace family, Overrides& unused) {
  const std::vector<Point> points = family.points.empty()
                                        ? EveryPoint(family.axes)
                                        : std::exchange(family.points, {});
  Grid grid{std::move(family), {}};
  const size_t first_id = members_.size();
  for (const Point& point : points) {
    const Settings settings = grid.At(point);
    const auto signature = grid.family.signature(settings);
    if (!signature) continue;
    Member member{grids_.size(), point, 0};
    for (const auto& [name, value] : settings) {
      member.changes += value != grid.family.untuned.at(name);
      MarkUsed(name, value, unused);
    }
    const auto [entry, is_new] = grid.ids.emplace(*signature, size());
    if (is_new) members_.push_back(member);
    // Among equals, the one most like the default suits other shapes best.
    Member& kept = members_[entry->second];
    if (member.changes < kept.changes) kept = member;
  }
  if (first_id == size()) return;
  MarkUsed(std::string(kFamilyKey), grid.family.family, unused);
  const auto start = std::ranges::min_element(
      members_.begin() + first_id, members_.end(), {}, &Member::changes);
  starts_.push_back(start - members_.begin());
  grids_.push_back(std::move(grid));
}

Settings Space::Grid::At(const Point& point) const {
  Settings settings;
  for (size_t i = 0; i < point.size(); ++i) {
    settings[family.axes[i].name] = family.axes[i].values[point[i]];
  }
  return settings;
}

std::optional<size_t> Space::Grid::Find(const Settings& settings) const {
  const auto signature = family.signature(settings);
  const auto found = signature ? ids.find(*signature) : ids.end();
  if (found == ids.end()) return {};
  return found->second;
}

Candidate Space::operator[](size_t id) const {
  const Grid& grid = grids_[members_[id].grid];
  return {grid.family.family, grid.At(members_[id].point)};
}

bool Space::IsBaseline(size_t id) const {
  return grids_[members_[id].grid].family.is_baseline;
}

std::vector<std::vector<size_t>> Space::Lines(size_t id) const {
  const Grid& grid = grids_[members_[id].grid];
  const Point& point = members_[id].point;
  std::vector<std::vector<size_t>> lines(point.size());
  for (size_t i = 0; i < point.size(); ++i) {
    const Axis& axis = grid.family.axes[i];
    const int count = static_cast<int>(axis.values.size());
    Settings settings = grid.At(point);
    std::set<size_t> seen = {id};
    for (int step = 1; step < count; ++step) {
      for (const int place : {point[i] + step, point[i] - step}) {
        if (place < 0 || place >= count) continue;
        settings[axis.name] = axis.values[place];
        const std::optional<size_t> other = grid.Find(settings);
        if (other && seen.insert(*other).second) lines[i].push_back(*other);
      }
    }
  }
  return lines;
}

std::optional<size_t> Space::Nearest(const Candidate& candidate) const {
  const auto grid = std::ranges::find_if(grids_, [&](const Grid& grid) {
    return grid.family.family == candidate.family;
  });
  if (grid == grids_.end()) return {};
  Settings wanted;
  Settings rounded;
  std::vector<std::vector<double>> unlikeness;  // By axis and value.
  for (const Axis& axis : grid->family.axes) {
    const Value& untuned = grid->family.untuned.at(axis.name);
    const auto given = candidate.config.find(axis.name);
    const Value& value =
        given == candidate.config.end() ? untuned : given->second;
    std::vector<double>& row = unlikeness.emplace_back();
    for (const Value& offered : axis.values) {
      constexpr double kTieBreak = 1e-9;  // In favour of the default.
      row.push_back(Unlikeness(value, offered) +
                    kTieBreak * Unlikeness(untuned, offered));
    }
    wanted[axis.name] = value;
    rounded[axis.name] =
        axis.values[std::ranges::min_element(row) - row.begin()];
  }
  if (const auto same = grid->Find(wanted)) return same;
  if (const auto close = grid->Find(rounded)) return close;

  std::pair nearest(std::numeric_limits<double>::infinity(), size_t{0});
  for (const auto& [signature, id] : grid->ids) {
    double sum = 0;
    for (size_t i = 0; i < unlikeness.size(); ++i) {
      sum += unlikeness[i][members_[id].point[i]];
    }
    nearest = std::min(nearest, {sum, id});
  }
  return nearest.second;
}

}  // namespace attune::tuner
