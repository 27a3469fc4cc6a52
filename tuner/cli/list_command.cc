#include <cmath>

#include "fmt/ranges.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/table.h"
#include "tuner/fixture.h"
#include "tuner/json.h"
#include "tuner/presets.h"
#include "tuner/workload_spec.h"

namespace attune::tuner {
namespace {

// Large enough that no axis is cut short.
constexpr std::string_view kLargeWorkload =
    "heads=8,kv_heads=1,head_dim=256,q_len=4k";

Json DescribeAttention(const Workload& workload) {
  const auto lengths = [&](int Sequence::* length) {
    const std::vector<int> values = LengthsOf(workload, length);
    return values.size() == 1 ? Json(values.front()) : Json(values);
  };
  return {{"name", workload.name},
          {"batch", workload.sequences.size()},
          {"heads", workload.heads},
          {"kv_heads", workload.kv_heads},
          {"head_dim", workload.head_dim},
          {"v_dim", workload.v_dim},
          {"q_len", lengths(&Sequence::q_len)},
          {"kv_len", lengths(&Sequence::kv_len)},
          {"mask", workload.mask == Mask::kCausal ? "causal" : "none"},
          {"window", workload.window},
          {"prefix", lengths(&Sequence::prefix)},
          {"softcap", workload.softcap},
          {"scale", workload.scale != 0 ? workload.scale
                                        : 1 / std::sqrt(workload.head_dim)},
          {"sinks", workload.sinks},
          {"alibi", workload.alibi},
          {"cache", NameOf(workload.cache)},
          {"page_size", workload.page_size}};
}

Json Describe(const Workload& workload) {
  const ProductShape& product = workload.product;
  Json json = workload.IsProduct() ? Json{{"name", workload.name},
                                          {"rows", product.weights.rows},
                                          {"columns", product.weights.columns},
                                          {"tokens", product.tokens}}
                                   : DescribeAttention(workload);
  json["op"] = NameOf(workload.op);
  if (workload.op == Op::kLayer) json["model_dim"] = workload.layer.model_dim;
  json["spec"] = FormatWorkload(workload);
  return json;
}

// Each on the first kind of cache and dtype that it accepts.
std::vector<FamilySpace> AllFamilies(const Backend& backend, bool is_cpu) {
  std::vector<FamilySpace> all;
  for (const std::string_view cache : {"contiguous", "paged", "plain"}) {
    const Workload large =
        ParseWorkload(fmt::format("{},cache={}", kLargeWorkload, cache));
    for (const DType dtype : backend.Offers().dtypes) {
      try {
        for (const FamilySpace& family :
             backend.Families(large.ToProblem(dtype))) {
          if (std::ranges::count(all, family.family, &FamilySpace::family) == 0)
            all.push_back(family);
        }
      } catch (const InputError&) {
        continue;
      }
    }
  }
  if (!is_cpu) return all;
  for (const std::string_view op :
       {"matvec", "two_matvec", "matmul,tokens=4k"}) {
    all.append_range(FamiliesOf(
        {ParseWorkload(fmt::format("rows=8k,columns=8k,op={}", op))}, backend));
  }
  return all;
}

Json Catalogue(Arguments arguments) {
  // So that the axes can be listed with no GPU.
  if (arguments.backend == "cuda") arguments.architecture = "sm_90a";
  const auto backend = OpenBackend(arguments);
  Json json = {{"suites", SuiteNames()}, {"models", ModelNames()}};
  const std::vector<DType> dtypes = backend->Offers().dtypes;
  json["kv_dtypes"] = NamesOf(dtypes);
  for (const FamilySpace& family :
       AllFamilies(*backend, arguments.backend == "cpu")) {
    Json entry = {{"name", family.family}, {"about", family.about}};
    if (!family.unavailable.empty()) entry["unavailable"] = family.unavailable;
    for (const Axis& axis : family.axes) {
      Json values;
      for (const Value& value : axis.values) values.push_back(ToJson(value));
      entry["axes"].push_back(
          {{"name", axis.name}, {"about", axis.about}, {"values", values}});
    }
    json["families"].push_back(entry);
  }
  return json;
}

std::string Spaced(const Json& values) {
  std::vector<std::string> words;
  for (const Json& value : values) {
    words.push_back(value.is_string() ? value.get<std::string>() : Dump(value));
  }
  return fmt::format("{}", fmt::join(words, " "));
}

void PrintCatalogue(const Json& catalogue) {
  PrintTable("<<", {{"suites", Spaced(catalogue["suites"])},
                    {"models", Spaced(catalogue["models"])},
                    {"kv_dtype", Spaced(catalogue["kv_dtypes"])}});
  for (const Json& family : catalogue["families"]) {
    fmt::println("\nfamily {}: {}", Spaced(family["name"]),
                 Spaced(family["about"]));
    if (family.contains("unavailable")) {
      fmt::println("  unavailable: {}", Spaced(family["unavailable"]));
    }
    std::vector<TableRow> rows;
    for (const Json& axis : family["axes"]) {
      rows.push_back({"", axis["name"], axis["about"], Spaced(axis["values"])});
    }
    PrintTable("<<<<", rows);
  }
}

}  // namespace

int ListCommand(const Arguments& arguments) {
  const std::vector<Workload> workloads = WorkloadsOf(arguments);
  const bool all = arguments.selection.empty();
  Json json = all ? Catalogue(arguments) : Json::object();
  std::vector<TableRow> rows;
  for (const Workload& workload : workloads) {
    json["workloads"].push_back(Describe(workload));
    rows.push_back({workload.name, FormatWorkload(workload)});
  }
  if (arguments.json) {
    fmt::println("{}", Dump(json));
  } else if (all) {
    PrintCatalogue(json);
  } else {
    PrintTable("<<", rows);
  }
  return 0;
}

}  // namespace attune::tuner
