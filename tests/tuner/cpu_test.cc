// Where the CPU back end runs its workers, and what it times them on.

#include <algorithm>
#include <limits>
#include <set>

#include "gtest/gtest.h"
#include "tests/tuner/scripted_backend.h"
#include "tests/tuner/support.h"
#include "tuner/checker.h"
#include "tuner/cpu/placement.h"
#include "tuner/cpu/stage.h"
#include "tuner/dtypes.h"
#include "tuner/inputs.h"
#include "tuner/quotas.h"
#include "tuner/row_error.h"
#include "tuner/workload_spec.h"

namespace attune::tuner::test {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

// `files` are under /sys/fs/cgroup.
double QuotaOf(std::string_view groups,
               const std::vector<std::pair<Path, const char*>>& files) {
  const TempFolder root;
  root.Write("proc/self/cgroup", groups);
  for (const auto& [name, text] : files) {
    root.Write("sys/fs/cgroup" / name, text);
  }
  return CpuQuota(root.path());
}

TEST(CpuQuota, IsUnlimitedWithoutALimit) {
  EXPECT_EQ(CpuQuota(TempFolder().path()), kUnlimited);
  EXPECT_EQ(QuotaOf("0::/\n", {{"cpu.max", "max 100000\n"}}), kUnlimited);
  EXPECT_EQ(QuotaOf("3:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1\n"},
                                  {"cpu/cpu.cfs_period_us", "100000\n"}}),
            kUnlimited);
}

TEST(CpuQuota, IsTheTightestOfTheGroupAndItsAncestors) {
  EXPECT_EQ(QuotaOf("0::/a/b:c/d\n", {{"a/cpu.max", "800000 100000\n"},
                                      {"a/b:c/cpu.max", "125000 50000\n"},
                                      {"a/b:c/d/cpu.max", "max 100000\n"},
                                      {"other/cpu.max", "1000 100000\n"}}),
            2.5);
}

TEST(MemoryQuota, IsTheTightestOfTheGroupAndItsAncestors) {
  const TempFolder root;
  root.Write("proc/self/cgroup", "0::/jobs/mine\n");
  root.Write("sys/fs/cgroup/jobs/mine/memory.max", "max\n");
  EXPECT_EQ(MemoryQuota(root.path()), kUnlimited);
  root.Write("sys/fs/cgroup/jobs/memory.max", "4096\n");
  EXPECT_EQ(MemoryQuota(root.path()), 4096);
}

TEST(CpuQuota, IsAtTheMountInAContainer) {
  EXPECT_EQ(QuotaOf("0::/docker/12ab\n", {{"cpu.max", "300000 100000\n"}}), 3);
}

TEST(CpuQuota, ReadsTheCpuControllerOfVersionOne) {
  EXPECT_EQ(QuotaOf("5:cpuset:/other\n4:cpu,cpuacct:/job\n0::/\n",
                    {{"cpu/job/cpu.cfs_quota_us", "150000\n"},
                     {"cpu/job/cpu.cfs_period_us", "100000\n"},
                     {"cpu/other/cpu.cfs_quota_us", "1000\n"},
                     {"cpu/other/cpu.cfs_period_us", "100000\n"}}),
            1.5);
}

// Four cores of two hardware threads, in two clusters.
cpu::Placement PlaceOnEight(double quota, int threads) {
  std::vector<cpu::Cpu> cpus(8);
  for (int id = 0; id < 8; ++id) cpus[id] = {id, id / 2, id / 4, 1000};
  return cpu::Place(cpus, quota, threads);
}

TEST(Place, GivesEachCoreOneWorker) {
  const cpu::Placement placement = PlaceOnEight(kUnlimited, /*threads=*/0);
  EXPECT_EQ(placement.threads, 4);
  EXPECT_EQ(placement.cpus, (std::vector{0, 2, 4, 6}));
  EXPECT_EQ(placement.last_level_cache_bytes, 2000);
}

TEST(Place, StaysWithinTheQuota) {
  const cpu::Placement placement = PlaceOnEight(2.5, /*threads=*/0);
  EXPECT_EQ(placement.cpus, (std::vector{0, 2}));
  EXPECT_EQ(placement.last_level_cache_bytes, 1000);
  EXPECT_EQ(PlaceOnEight(0.1, /*threads=*/0).threads, 1);
}

TEST(Place, UsesSiblingsOnlyWhenAskedForMore) {
  EXPECT_EQ(PlaceOnEight(1, /*threads=*/6).cpus,
            (std::vector{0, 2, 4, 6, 1, 3}));
}

TEST(Place, DoesNotPinMoreWorkersThanCpus) {
  const cpu::Placement placement = PlaceOnEight(kUnlimited, /*threads=*/9);
  EXPECT_EQ(placement.threads, 9);
  EXPECT_TRUE(placement.cpus.empty());
  EXPECT_EQ(placement.last_level_cache_bytes, 2000);
}

TEST(CpuBackend, GivesTheCallerItsCpusBack) {
  const size_t before = cpu::AllowedCpus().size();
  EXPECT_EQ(cpu::MakeBackend(/*threads=*/1)->Describe().threads, 1);
  EXPECT_EQ(cpu::AllowedCpus().size(), before);
}

TEST(Inputs, DependOnTheSeedAndNotOnTheThreads) {
  const Workload workload = ParseWorkload("heads=4,head_dim=64,q_len=1000");
  const auto keys = [&](uint64_t seed, int threads) {
    const Inputs inputs(workload, seed,
                        cpu::MakeBackend(threads)->HostThreads());
    const Tensor<const float> k = inputs.tensors().k;
    return std::vector(k.data, k.Row(1, 0, 0));
  };
  EXPECT_TRUE(keys(1, 1) == keys(1, 3));
  EXPECT_FALSE(keys(1, 1) == keys(2, 1));
}

constexpr size_t kColdBytes = 1 << 20;

// How many different caches 100 timed calls read. Each call must compute what a
// checked call does.
size_t CachesTimedOn(std::string_view spec) {
  SerialExecutor executor;
  const Workload workload = ParseWorkload(spec);
  const Inputs inputs(workload, /*seed=*/1, executor);
  std::set<const uint32_t*> caches;
  const std::vector<cpu::Family> families = {PlantedFamily(
      "spy", [&](const Problem& problem, const Operands& operands,
                 const KvCache& cache, Executor& threads, Buffer& workspace) {
        caches.insert(cache.words());
        return Attend(problem, {}, operands, cache, threads, workspace);
      })};
  cpu::CpuStage stage(workload.ToProblem(DType::kF32), inputs.tensors(),
                      kColdBytes, families, executor);
  const auto trial = stage.MakeTrial({"spy", {}});
  const std::span<float> out = inputs.out();
  trial->Run();
  const std::vector<float> checked(out.begin(), out.end());
  caches.clear();
  for (int call = 0; call < 100; ++call) {
    std::ranges::fill(out, 0);
    trial->Time();
    EXPECT_LT(RelativeError(out.data(), checked.data(), out.size()).value(),
              2e-5);
  }
  return caches.size();
}

// 512 keys and values of 32 floats are an eighth of kColdBytes.
TEST(CpuStage, TimesUpToEightTokensOnColdCaches) {
  EXPECT_EQ(CachesTimedOn("heads=1,head_dim=32,q_len=8,kv_len=512"), 8U);
  EXPECT_EQ(CachesTimedOn("heads=1,head_dim=32,q_len=9,kv_len=512"), 1U);
}

TEST(CpuStage, CountsOnlyTheKeysThatAreRead) {
  EXPECT_EQ(CachesTimedOn("heads=1,head_dim=32,kv_len=4k,window=512"), 8U);
  EXPECT_EQ(CachesTimedOn("heads=1,head_dim=32,kv_len=16:496"), 8U);
  EXPECT_GT(CachesTimedOn("heads=2,head_dim=32,q_len=5,kv_len=333:100,"
                          "window=77,prefix=331,alibi=1"),
            8U);
}

TEST(CpuStage, TimesRingsAndPagesOnColdCachesToo) {
  for (const char* cache : {"ring", "paged"}) {
    EXPECT_EQ(CachesTimedOn(fmt::format(
                  "heads=1,head_dim=32,kv_len=4k,window=512,cache={}", cache)),
              8U);
  }
}

TEST(CpuBackend, PassesTheChecksInEveryCacheAndDType) {
  const auto backend = cpu::MakeBackend(/*threads=*/2);
  for (const std::string_view cache : kCacheNames) {
    const Workload workload = ParseWorkload(fmt::format(
        "heads=4,kv_heads=2,head_dim=64,v_dim=72,q_len=1:70:3,kv_len=900:333:2,"
        "window=100,sinks=1,cache={}",
        cache));
    EXPECT_EQ(NameOf(ParseWorkload(FormatWorkload(workload)).cache), cache);
    const Inputs inputs(workload, /*seed=*/1, backend->HostThreads());
    Checker checker(workload, inputs, /*seed=*/1, backend->HostThreads());
    for (const DType dtype : backend->Offers().dtypes) {
      const Problem problem = workload.ToProblem(dtype);
      if (cache == "plain" && dtype == DType::kInt8) {
        EXPECT_THROW(backend->RequireSweepable(problem), InputError);
        continue;
      }
      const Space space(backend->Families(problem), {});
      const auto stage = backend->Prepare(problem, inputs.tensors());
      for (const size_t id : space.starts()) {
        EXPECT_EQ(checker.Check(*stage->MakeTrial(space[id]), dtype).fault, "")
            << cache << " " << InfoOf(dtype).name << " " << space[id].family;
      }
    }
  }
}

}  // namespace
}  // namespace attune::tuner::test
