#include "tuner/cli/commands.h"
#include "tuner/dtypes.h"
#include "tuner/json.h"
#include "tuner/verify/verify.h"

namespace attune::tuner {

int VerifyCommand(const Arguments& arguments) {
  const Overrides overrides = ParseOverrides(arguments.sets);
  std::vector<Path> folders;
  for (const std::string& path : arguments.paths) {
    const std::vector<Path> found = FindCases(path);
    folders.insert(folders.end(), found.begin(), found.end());
  }
  const auto backend = OpenBackend(arguments);
  const std::vector<DType> dtypes =
      ParseDTypes(arguments.kv_dtypes, *backend, /*absent=*/1);
  Json cases;
  int failed = 0;
  for (const Path& folder : folders) {
    const Case expected = ReadCase(folder, CacheOf(arguments));
    for (const DType dtype : dtypes) {
      const CaseReport report = Verify(expected, dtype, *backend, overrides);
      failed += !report.ok();
      cases.push_back({{"path", folder.string()},
                       {"kv_dtype", InfoOf(dtype).name},
                       {"ok", report.ok()},
                       {"error", Rounded(report.error)},
                       {"candidates", report.candidates},
                       {"faults", report.faults}});
      if (arguments.json) continue;
      fmt::println("{:4}  {:4}  error {:7.1e}  {:2} configs  {}",
                   report.ok() ? "ok" : "FAIL", InfoOf(dtype).name,
                   report.error, report.candidates, folder.string());
      for (const std::string& line : report.faults) {
        fmt::println("      {}", line);
      }
      std::fflush(stdout);
    }
  }
  const int passed = static_cast<int>(cases.size()) - failed;
  if (arguments.json) {
    fmt::println(
        "{}", Dump({{"passed", passed}, {"failed", failed}, {"cases", cases}}));
  } else {
    fmt::println("{} passed, {} failed", passed, failed);
  }
  return failed == 0 ? 0 : 1;
}

}  // namespace attune::tuner
