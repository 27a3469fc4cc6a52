#include "tuner/workload_spec.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <ranges>
#include <utility>

#include "attune/rotation.h"
#include "fmt/ranges.h"
#include "tuner/dtypes.h"
#include "tuner/errors.h"
#include "tuner/spec_fields.h"
#include "tuner/spelling.h"
#include "tuner/text.h"

namespace attune::tuner {
namespace {

Words KeysOf(Op op) {
  if (op == Op::kAttention || op == Op::kLayer) {
    Words keys = {"name",   "batch",     "heads",   "kv_heads", "head_dim",
                  "v_dim",  "q_len",     "kv_len",  "mask",     "window",
                  "prefix", "scale",     "softcap", "sinks",    "alibi",
                  "cache",  "page_size", "op"};
    if (op == Op::kAttention) return keys;
    keys.append_range(Words{"model_dim", "weights", "qk_norm", "rope",
                            "rope_base", "rope_scaling"});
    return keys;
  }
  Words keys = {"name", "op", "rows", "columns"};
  if (op == Op::kTwoMatVec) keys.emplace_back("gelu");
  if (op == Op::kMatMul) keys.emplace_back("tokens");
  return keys;
}

void RequireKeysOf(Op op, const Fields& fields) {
  const Words known = KeysOf(op);
  for (const std::string_view key : fields.Keys()) {
    if (std::ranges::contains(known, key)) continue;
    for (const Op other : {Op::kLayer, Op::kMatMul, Op::kTwoMatVec}) {
      if (std::ranges::contains(KeysOf(other), key)) {
        throw InputError("op={} takes no {}, but op={} does", NameOf(op), key,
                         NameOf(other));
      }
    }
    throw Unknown("workload key", key, "keys", known);
  }
}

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
  if (workload.IsProduct()) {
    const auto [weights, tokens, form] = workload.product;
    return fmt::format(
        "{}-{}x{}{}{}", NameOf(workload.op), weights.rows, weights.columns,
        workload.op == Op::kMatMul ? fmt::format("-by-{}", tokens) : "",
        form == ProductForm::kGated ? "-gelu" : "");
  }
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
  if (workload.op != Op::kLayer) return name;
  return fmt::format("layer{}-{}", workload.layer.model_dim, name);
}

Workload ParseAttention(const Fields& fields) {
  fields.Require({"heads", "head_dim"});
  const int heads = fields.Count("heads", 0, 1, kMaxHeads);
  const int head_dim = fields.Count("head_dim", 0, 1, kMaxHeadDim);
  const CacheKind cache = ParseCache(fields);
  Workload workload{
      .name = {},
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
  return workload;
}

Workload ParseLayer(const Fields& fields) {
  fields.Require({"model_dim"});
  Workload workload = ParseAttention(fields);
  if (workload.cache == CacheKind::kPlain) {
    throw InputError("a layer appends to a cache, which cache=plain is not");
  }
  int64_t tokens = 0;
  for (const Sequence& sequence : workload.sequences) {
    tokens += sequence.q_len;
    if (sequence.q_len > sequence.kv_len)
      throw InputError("a layer's kv_len includes its q_len");
  }
  if (tokens > kMaxMatrixSide)
    throw InputError("a layer takes at most {} tokens", kMaxMatrixSide);
  LayerSettings& layer = workload.layer;
  layer.model_dim = fields.Count("model_dim", 0, 1, kMaxMatrixSide);
  if (fields.Has("weights")) {
    layer.weights = fields.Choice("weights", {"f32", "bf16"}) == 0
                        ? DType::kF32
                        : DType::kBF16;
  }
  layer.qk_norm = fields.Flag("qk_norm");
  layer.rope = static_cast<RopeSpan>(
      fields.Choice("rope", {std::from_range, kRopeNames}));
  if (fields.Has("rope_base"))
    layer.rope_base = fields.Real("rope_base", /*may_be_zero=*/false);
  if (fields.Has("rope_scaling"))
    layer.rope_scaling = fields.Real("rope_scaling", /*may_be_zero=*/false);
  const Status status =
      Frequencies().InitForRope({0, layer.rope_base, layer.rope_scaling});
  if (!status.ok()) throw InputError("{}", status.message());
  return workload;
}

Workload ParseProduct(const Fields& fields, Op op) {
  fields.Require({"rows", "columns"});
  if (op == Op::kMatMul) fields.Require({"tokens"});
  const auto side = [&](std::string_view key) {
    return fields.Count(key, 1, 1, kMaxMatrixSide);
  };
  Workload workload;
  workload.product = {{.rows = side("rows"), .columns = side("columns")},
                      side("tokens")};
  if (op == Op::kTwoMatVec) {
    workload.product.form =
        fields.Flag("gelu") ? ProductForm::kGated : ProductForm::kPair;
  }
  return workload;
}

}  // namespace

Workload ParseWorkload(std::string_view spec) {
  const Fields fields(spec);
  const auto op =
      static_cast<Op>(fields.Choice("op", {std::from_range, kOpNames}));
  RequireKeysOf(op, fields);
  Workload workload = op == Op::kAttention ? ParseAttention(fields)
                      : op == Op::kLayer   ? ParseLayer(fields)
                                           : ParseProduct(fields, op);
  workload.op = op;
  workload.name = fields.Text("name");
  const auto is_control = [](unsigned char c) { return std::iscntrl(c); };
  if (workload.name.size() > 200 ||
      std::ranges::any_of(workload.name, is_control)) {
    throw InputError("a name holds at most 200 bytes and no control character");
  }
  if (workload.name.empty()) workload.name = DefaultName(workload);
  return workload;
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
  add("op", NameOf(workload.op), workload.op != Op::kAttention);
  if (workload.IsProduct()) {
    add("rows", workload.product.weights.rows);
    add("columns", workload.product.weights.columns);
    add("tokens", workload.product.tokens, workload.op == Op::kMatMul);
    add("gelu", 1, workload.product.form == ProductForm::kGated);
    return fmt::to_string(fmt::join(fields, ","));
  }
  if (workload.op == Op::kLayer) {
    const LayerSettings& layer = workload.layer;
    add("model_dim", layer.model_dim);
    if (layer.weights) add("weights", InfoOf(*layer.weights).name);
    add("qk_norm", 1, layer.qk_norm);
    add("rope", kRopeNames.at(std::to_underlying(layer.rope)),
        layer.rope != RopeSpan::kFull);
    add("rope_base", layer.rope_base,
        layer.rope_base != LayerSettings().rope_base);
    add("rope_scaling", layer.rope_scaling, layer.rope_scaling != 1);
  }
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
