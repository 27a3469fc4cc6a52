#include "tuner/cli/commands.h"
#include "tuner/cuda/backend.h"
#include "tuner/errors.h"
#include "tuner/header.h"
#include "tuner/json.h"

namespace attune::tuner {
namespace {

std::vector<RunResults> ReadAll(const std::vector<std::string>& paths) {
  if (paths.empty())
    throw InputError("export needs results files, or --check HEADER");
  std::vector<RunResults> runs;
  for (const std::string& path : paths) {
    const std::vector<RunResults> more = ReadResults(path);
    if (more.empty()) throw InputError("{} holds no results", path);
    runs.insert(runs.end(), more.begin(), more.end());
  }
  return runs;
}

int Check(const Arguments& arguments) {
  const std::string& header = arguments.checked_header;
  std::vector<std::string> reasons =
      WhyStale(header, BuildOf(arguments), cuda::CompilerVersion);
  if (!arguments.paths.empty() &&
      Split(RenderHeader(ReadAll(arguments.paths), MaxErrorOf(arguments)),
            '\n') != Split(ReadText(header), '\n')) {
    reasons.emplace_back("these results give another header");
  }
  if (arguments.json) {
    fmt::println("{}",
                 Dump({{"stale", !reasons.empty()}, {"reasons", reasons}}));
  }
  for (const std::string& reason : reasons) {
    fmt::println(stderr, "attune: {} is stale: {}", header, reason);
  }
  if (reasons.empty()) fmt::println(stderr, "{} is up to date", header);
  return reasons.empty() ? 0 : 1;
}

}  // namespace

int ExportCommand(const Arguments& arguments) {
  if (!arguments.checked_header.empty()) return Check(arguments);
  if (arguments.json && arguments.output.empty()) {
    throw InputError("export --json needs -o HEADER");
  }
  if (arguments.output.empty()) {
    fmt::print("{}",
               RenderHeader(ReadAll(arguments.paths), MaxErrorOf(arguments)));
    return 0;
  }
  WriteHeader(ReadAll(arguments.paths), MaxErrorOf(arguments),
              arguments.output);
  fmt::println(stderr, "Wrote {}", arguments.output);
  if (arguments.json) fmt::println("{}", Dump({{"header", arguments.output}}));
  return 0;
}

}  // namespace attune::tuner
