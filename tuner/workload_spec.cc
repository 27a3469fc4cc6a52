#include "tuner/workload_spec.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <map>

#include "fmt/ranges.h"
#include "tuner/errors.h"
#include "tuner/text.h"

namespace attune::tuner {
namespace {

constexpr std::array<std::string_view, 18> kKeys = {
    "name",    "batch",  "heads", "kv_heads", "head_dim",  "v_dim",
    "q_len",   "kv_len", "mask",  "window",   "prefix",    "scale",
    "softcap", "sinks",  "alibi", "cache",    "page_size", "op"};

int ParseCount(std::string_view key, std::string_view text, int low, int high) {
  const bool kilo = text.ends_with('k') || text.ends_with('K');
  const auto digits = ParseNumber<int>(text.substr(0, text.size() - kilo));
  const int64_t count = int64_t{digits.value_or(-1)} * (kilo ? 1024 : 1);
  if (count < low || count > high) {
    throw InputError("{} must be a whole number from {} to {}, not {:?}", key,
                     low, high, text);
  }
  return static_cast<int>(count);
}

// A spec's values by key. Each getter returns `absent` for a missing key.
class Fields {
 public:
  explicit Fields(std::string_view spec) {
    for (const std::string_view field : Split(spec, ',')) {
      if (!field.empty()) Add(field);
    }
  }

  bool Has(std::string_view key) const { return values_.contains(key); }
  std::string_view Text(std::string_view key) const {
    return Has(key) ? values_.find(key)->second : "";
  }

  int Count(std::string_view key, int absent, int low, int high) const {
    return Has(key) ? ParseCount(key, Text(key), low, high) : absent;
  }

  std::vector<int> Lengths(std::string_view key, std::vector<int> absent,
                           int low) const {
    if (!Has(key)) return absent;
    std::vector<int> lengths;
    for (const std::string_view text : Split(Text(key), ':')) {
      lengths.push_back(ParseCount(key, text, low, kMaxTokens));
    }
    return lengths;
  }

  // Zero if absent, which to Problem means unset.
  double Real(std::string_view key, bool may_be_zero) const {
    if (!Has(key)) return 0;
    const double value = ParseNumber<double>(Text(key)).value_or(-1);
    if ((value >= 1e-12 && value <= 1e12) || (value == 0 && may_be_zero)) {
      return value;
    }
    throw InputError("{} must be a number from 1e-12 to 1e12, not {:?}", key,
                     Text(key));
  }

  // The index of the value among `words`; zero if absent.
  size_t Choice(std::string_view key,
                const std::vector<std::string_view>& words) const {
    if (!Has(key)) return 0;
    const auto found = std::ranges::find(words, Lower(Text(key)));
    if (found != words.end()) return found - words.begin();
    throw InputError("{} must be {}, not {:?}", key, fmt::join(words, " or "),
                     Text(key));
  }

  bool Flag(std::string_view key) const {
    return Choice(key, {"0", "1", "false", "true"}) % 2 == 1;
  }

 private:
  void Add(std::string_view field) {
    const size_t equals = field.find('=');
    if (equals == std::string_view::npos) {
      throw InputError("expected key=value, not {:?}", field);
    }
    const std::string key = Lower(Trim(field.substr(0, equals)));
    if (std::ranges::find(kKeys, key) == kKeys.end()) {
      throw InputError("unknown workload key {:?}; the keys are {}", key,
                       fmt::join(kKeys, ", "));
    }
    if (!values_.emplace(key, Trim(field.substr(equals + 1))).second) {
      throw InputError("{} is given twice", key);
    }
  }

  std::map<std::string, std::string_view, std::less<>> values_;
};

std::vector<Sequence> ParseSequences(const Fields& fields) {
  if (!fields.Has("q_len") && !fields.Has("kv_len")) {
    throw InputError("a workload needs q_len or kv_len");
  }
  const std::vector<int> q_len = fields.Lengths("q_len", {1}, /*low=*/1);
  const std::vector<int> kv_len = fields.Lengths("kv_len", q_len, /*low=*/1);
  const std::vector<int> prefix = fields.Lengths("prefix", {0}, /*low=*/0);
  const size_t listed = std::max({q_len.size(), kv_len.size(), prefix.size()});
  std::vector<Sequence> sequences(fields.Count("batch", listed, 1, kMaxBatch));
  const auto assign = [&](std::string_view key, const std::vector<int>& lengths,
                          int Sequence::* field) {
    if (lengths.size() != 1 && lengths.size() != sequences.size()) {
      throw InputError("{} lists {} lengths, but the batch has {} sequences",
                       key, lengths.size(), sequences.size());
    }
    for (size_t b = 0; b < sequences.size(); ++b) {
      sequences[b].*field = lengths[b % lengths.size()];
    }
  };
  assign("q_len", q_len, &Sequence::q_len);
  assign("kv_len", kv_len, &Sequence::kv_len);
  assign("prefix", prefix, &Sequence::prefix);
  return sequences;
}

// A page size alone implies a paged cache.
CacheKind ParseCache(const Fields& fields) {
  const auto cache = static_cast<CacheKind>(
      fields.Choice("cache", {kCacheNames.begin(), kCacheNames.end()}));
  if (!fields.Has("page_size")) return cache;
  if (fields.Has("cache") && cache != CacheKind::kPaged) {
    throw InputError("page_size needs cache=paged");
  }
  return CacheKind::kPaged;
}

std::string DefaultName(const Workload& workload) {
  const Problem problem = workload.ToProblem(DType::kF32);
  std::string name =
      fmt::format("h{}-kv{}-d{}-{}-on-{}", workload.heads, workload.kv_heads,
                  workload.head_dim, Longest(problem, &Sequence::q_len),
                  Longest(problem, &Sequence::kv_len));
  if (workload.sequences.size() > 1) {
    name += fmt::format("-batch{}", workload.sequences.size());
  }
  if (workload.window > 0) name += fmt::format("-window{}", workload.window);
  if (workload.softcap > 0) name += fmt::format("-cap{}", workload.softcap);
  if (workload.mask == Mask::kNone) name += "-unmasked";
  if (workload.cache == CacheKind::kPaged) {
    name += fmt::format("-page{}", workload.page_size);
  } else if (workload.cache != CacheKind::kContiguous) {
    name += fmt::format("-{}", NameOf(workload.cache));
  }
  return name;
}

// A '#' within a value, as in name=layer#3, starts no comment.
std::string_view WithoutComment(std::string_view line) {
  if (line.starts_with('#')) return {};
  return Trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
}

}  // namespace

Workload ParseWorkload(std::string_view spec) {
  const Fields fields(spec);
  for (const std::string_view key : {"heads", "head_dim"}) {
    if (!fields.Has(key)) throw InputError("a workload needs {}", key);
  }
  fields.Choice("op", {"attention"});
  const int heads = fields.Count("heads", 0, 1, kMaxHeads);
  const int head_dim = fields.Count("head_dim", 0, 1, kMaxHeadDim);
  const CacheKind cache = ParseCache(fields);
  Workload workload{
      .name = std::string(fields.Text("name")),
      .heads = heads,
      .kv_heads = fields.Count("kv_heads", heads, 1, kMaxHeads),
      .head_dim = head_dim,
      .v_dim = fields.Count("v_dim", head_dim, 1, kMaxHeadDim),
      .mask = static_cast<Mask>(fields.Choice("mask", {"causal", "none"})),
      .window = fields.Count("window", 0, 0, kMaxTokens),
      .scale = fields.Real("scale", /*may_be_zero=*/false),
      .softcap = fields.Real("softcap", /*may_be_zero=*/true),
      .sinks = fields.Flag("sinks"),
      .alibi = fields.Flag("alibi"),
      .sequences = ParseSequences(fields),
      .page_size = fields.Count("page_size",
                                cache == CacheKind::kPaged ? kUsualPageSize : 0,
                                16, kMaxPageSize),
      .cache = cache};
  if (const Status status = Validate(workload.ToProblem(DType::kF32));
      !status.ok()) {
    throw InputError("{}", status.message());
  }
  const auto is_control = [](unsigned char c) { return std::iscntrl(c); };
  if (workload.name.size() > 200 ||
      std::ranges::any_of(workload.name, is_control)) {
    throw InputError("a name holds at most 200 bytes and no control character");
  }
  if (workload.name.empty()) workload.name = DefaultName(workload);
  return workload;
}

std::vector<Workload> ReadWorkloads(const Path& path) {
  const std::string text = ReadText(path);
  const std::vector<std::string_view> lines = Split(text, '\n');
  std::vector<Workload> workloads;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view spec = WithoutComment(lines[i]);
    try {
      if (!spec.empty()) workloads.push_back(ParseWorkload(spec));
    } catch (const InputError& error) {
      throw InputError("{}:{}: {}", path.string(), i + 1, error.what());
    }
  }
  if (workloads.empty()) throw InputError("{} has no workload", path.string());
  return workloads;
}

std::vector<int> LengthsOf(const Workload& workload, int Sequence::* length) {
  std::vector<int> lengths(workload.sequences.size());
  std::ranges::transform(workload.sequences, lengths.begin(), length);
  if (std::ranges::min(lengths) == std::ranges::max(lengths)) lengths.resize(1);
  return lengths;
}

std::string FormatWorkload(const Workload& workload) {
  std::vector<std::string> fields;
  const auto add = [&](std::string_view key, const auto& value,
                       bool wanted = true) {
    if (wanted) fields.push_back(fmt::format("{}={}", key, value));
  };
  const auto lengths = [&](int Sequence::* length) {
    return fmt::format("{}", fmt::join(LengthsOf(workload, length), ":"));
  };
  add("batch", workload.sequences.size(), workload.sequences.size() > 1);
  add("heads", workload.heads);
  add("kv_heads", workload.kv_heads);
  add("head_dim", workload.head_dim);
  add("v_dim", workload.v_dim, workload.v_dim != workload.head_dim);
  add("q_len", lengths(&Sequence::q_len));
  add("kv_len", lengths(&Sequence::kv_len));
  add("mask", "none", workload.mask == Mask::kNone);
  add("window", workload.window, workload.window != 0);
  add("prefix", lengths(&Sequence::prefix), lengths(&Sequence::prefix) != "0");
  add("scale", workload.scale, workload.scale != 0);
  add("softcap", workload.softcap, workload.softcap != 0);
  add("sinks", 1, workload.sinks);
  add("alibi", 1, workload.alibi);
  add("cache", NameOf(workload.cache),
      workload.cache != CacheKind::kContiguous);
  add("page_size", workload.page_size, workload.page_size != 0);
  return fmt::to_string(fmt::join(fields, ","));
}

}  // namespace attune::tuner
