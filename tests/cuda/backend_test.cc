// The CUDA back end as the commands use it, on the harness.

#include <cstdlib>

#include "tests/cuda/experiment.h"
#include "tests/tuner/support.h"
#include "tuner/checker.h"
#include "tuner/sweep.h"
#include "tuner/verify/verify.h"
#include "tuner/watched_stage.h"
#include "tuner/workload_spec.h"

// From examples/own_kernel.
attune::tuner::cuda::Family SimpleFamily();

namespace attune::tuner::cuda::test {
namespace {

using tuner::test::IsRefused;
using tuner::test::Mentions;

Verdict CheckDecode(const Mutation& mutation) {
  Emulator emulator(mutation);
  Experiment experiment(
      ParseWorkload("heads=16,kv_heads=1,head_dim=64,kv_len=1500"),
      DType::kFP8);
  return experiment.Check(emulator, CandidateOf({16, 64, 64, 4, 4, 1}, 5));
}

TEST(CudaBackend, TheCheckPassesTheKernel) {
  EXPECT_EQ(CheckDecode({}).fault, "");
}

TEST(CudaBackend, TheCheckFindsAKeyLostAtASplit) {
  const Mutation late_start{"params.h", "{all.begin + blocks * split /",
                            "{(split == 4) + all.begin + blocks * split /"};
  EXPECT_TRUE(Mentions(CheckDecode(late_start).fault, "probing key"));
}

TEST(CudaBackend, TheCheckFindsAnUnwrittenRow) {
  EXPECT_TRUE(
      Mentions(CheckDecode({"merge.h", "row >= task.rows", "row >= 15"}).fault,
               "unwritten"));
}

TEST(CudaBackend, AKernelThatChangesItsInputsEndsTheRun) {
  const Mutation vandal{"merge.h", "RowState state;",
                        "RowState state; Store(params.cache.v.data, char{1});"};
  EXPECT_THROW(CheckDecode(vandal), DeviceError);
}

// The fault poisons the context, so only a new process can go on.
TEST(CudaBackend, AStickyErrorCostsOneWorker) {
  const Mutation wild{
      "merge.h", "RowState state;",
      "RowState state; Store(reinterpret_cast<char*>(64), char{1});"};
  const auto work = [&](const Watchdog& watchdog,
                        std::span<const Casualty> casualties) {
    watchdog.SetJob(0);
    Emulator emulator(casualties.empty() ? wild : Mutation());
    Experiment experiment(
        ParseWorkload("heads=16,kv_heads=1,head_dim=64,kv_len=1500"),
        DType::kFP8);
    const auto stage =
        Watched(std::make_unique<CudaStage>(
                    experiment.problem, experiment.inputs.tensors(),
                    experiment.arrangement, emulator.bench()),
                watchdog, /*seconds=*/600);
    stage->MakeTrial(CandidateOf({16, 64, 64, 4, 4, 1}, 5))->Run();
    return casualties.size() == 1 &&
                   Mentions(casualties[0].candidate, R"("block_n":64)") &&
                   Mentions(casualties[0].fault, "out of bounds")
               ? 0
               : 1;
  };
  EXPECT_EQ(Supervise(work), 0);
}

TEST(CudaBackend, ChecksTheExamplesOwnKernel) {
  const auto backend = MakeEmulatedBackend({SimpleFamily()});
  const auto fault_on = [&](const char* spec) {
    const Workload workload = ParseWorkload(spec);
    const Problem problem = workload.ToProblem(DType::kBF16);
    const Inputs inputs(workload, /*seed=*/1, backend->HostThreads());
    const auto stage = backend->Prepare(problem, inputs.tensors());
    return Checker(workload, inputs, /*seed=*/1, backend->HostThreads())
        .Check(
            *stage->MakeTrial(Space(backend->Families(problem), {}).untuned()),
            DType::kBF16)
        .fault;
  };
  EXPECT_EQ(
      fault_on("batch=2,heads=2,kv_heads=1,head_dim=32,q_len=3,kv_len=20"), "");
  // It knows no window.
  EXPECT_TRUE(Mentions(fault_on("heads=2,head_dim=32,kv_len=20,window=5"),
                       "an error of"));
}

TEST(CudaBackend, TheHarnessYieldsNoTimeAndNoResults) {
  const tuner::test::TempFolder folder;
  SweepOptions options;
  options.workloads = {ParseWorkload("heads=1,head_dim=32,kv_len=9")};
  options.dtypes = {DType::kBF16};
  options.results = folder / "results.jsonl";
  EXPECT_THROW(Sweep(options, *MakeEmulatedBackend()), DeviceError);
  EXPECT_FALSE(std::filesystem::exists(options.results));
}

TEST(CudaBackend, RefusesWhatNoKernelOrMemoryHolds) {
  const auto backend = MakeEmulatedBackend();
  const auto require = [&](const char* spec) {
    return [&, spec] {
      RequireRunnable({ParseWorkload(spec), DType::kBF16}, *backend);
    };
  };
  EXPECT_TRUE(
      IsRefused(require("heads=1,head_dim=20,kv_len=9"), "multiples of 8"));
  EXPECT_TRUE(IsRefused(require("heads=1,head_dim=264,kv_len=9"), "8 to 256"));
  EXPECT_TRUE(
      IsRefused(require("heads=32,head_dim=128,kv_len=128k"), "GPU memory"));
}

// The portable default of each. A full run takes verify's whole spread on the
// edge cases.
TEST(CudaBackend, VerifiesTheExtraCases) {
  const char* folders = std::getenv("ATTUNE_EXTRA_CASES");
  if (!folders) GTEST_SKIP() << "ATTUNE_EXTRA_CASES is not set";
  const auto backend = MakeEmulatedBackend();
  for (const std::string_view folder : Split(folders, ':')) {
    for (const Path& path : FindCases(folder)) {
      const Case expected = ReadCase(path);
      const bool is_edge = path.parent_path().filename() == "edges";
      if (!is_edge && !IsFullRun()) continue;
      for (const DType dtype : {DType::kBF16, DType::kF16}) {
        const Overrides portable = {{"family", {"mma"}}};
        Overrides only_default = portable;
        const auto families =
            backend->Families(expected.workload.ToProblem(dtype));
        for (const auto& [axis, value] : families.at(0).untuned)
          only_default[axis] = {value};
        const bool spread = IsFullRun() && is_edge && dtype == DType::kBF16;
        const CaseReport report =
            Verify(expected, dtype, *backend, spread ? portable : only_default);
        EXPECT_TRUE(report.ok())
            << path << testing::PrintToString(report.faults);
        if (!IsFullRun()) break;
      }
    }
  }
}

}  // namespace
}  // namespace attune::tuner::cuda::test
