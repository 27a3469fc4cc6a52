// The real compiler, with no GPU.

#include <atomic>
#include <cstdlib>
#include <thread>

#include "tests/cuda/emulator.h"
#include "tests/tuner/support.h"
#include "tuner/cuda/backend.h"
#include "tuner/cuda/sources.h"
#include "tuner/json.h"
#include "tuner/presets.h"
#include "tuner/workload_spec.h"

namespace attune::tuner::cuda::test {
namespace {

using tuner::test::Mentions;
using tuner::test::TempFolder;

std::vector<std::string> Architectures() {
  if (IsFullRun()) return {"sm_80", "sm_89", "sm_90a", "sm_100"};
  return {"sm_90a"};
}

// Each size of head and of tile, with each feature and dtype somewhere. A full
// run adds the GPU scoreboard and every model's layers.
std::vector<Job> Jobs() {
  std::vector<Job> jobs;
  const auto add = [&](const std::string& spec, DType dtype) {
    jobs.push_back(
        {ParseWorkload("heads=8,kv_heads=2,kv_len=8k," + spec), dtype});
  };
  for (const char* q_len : {"q_len=1,", "q_len=4k,"}) {
    add(q_len + std::string("head_dim=64,mask=none"), DType::kF16);
    add(q_len + std::string("head_dim=128"), DType::kBF16);
    add(q_len + std::string("head_dim=128,cache=paged"), DType::kFP8);
    add(q_len + std::string("head_dim=256,window=4k,softcap=50"), DType::kInt8);
  }
  add("q_len=8,head_dim=72", DType::kInt8);
  add("q_len=16,head_dim=192,v_dim=128,softcap=30", DType::kF16);
  if (!IsFullRun()) return jobs;
  std::vector<Workload> workloads = SuiteWorkloads("scoreboard", "cuda");
  for (const std::string_view model : ModelNames()) {
    std::ranges::copy(WorkloadsOf(FindModel(model)),
                      std::back_inserter(workloads));
  }
  for (const Workload& workload : workloads) {
    for (const DType dtype : {DType::kBF16, DType::kF16, DType::kFP8}) {
      jobs.push_back({workload, dtype});
    }
  }
  return jobs;
}

TEST(Nvrtc, CompilesTheDefaultsWithNoSpill) {
  ThreadPool threads(static_cast<int>(std::thread::hardware_concurrency()));
  std::vector<attune::cuda::Variant> variants;
  std::vector<std::string> sources;
  for (const Job& job : Jobs()) {
    const Problem problem = job.problem();
    variants.push_back(VariantOf(ToDevice(problem, Arrangement::For(problem))));
    sources.push_back(AttendSource(variants.back()));
  }
  for (const std::string& name : Architectures()) {
    CompileCache cache(MakeNvrtc(name), KERNEL_CACHE, threads);
    for (size_t i = 0; i < sources.size(); ++i) {
      const Binary& binary = cache.Get(sources[i], sources);
      const Usage usage = ReadUsage(binary.log);
      EXPECT_TRUE(binary.image.starts_with("\177ELF"));
      EXPECT_EQ(usage.spill_bytes, 0) << name << sources[i];
      EXPECT_GE(Architecture::Named(name).ResidentBlocks(
                    variants[i].tiling.Threads(), usage.registers,
                    variants[i].SharedBytes()),
                1)
          << name << sources[i];
    }
    for (const std::string& source :
         {SharedSource(variants[2].features), MeterSource()}) {
      EXPECT_TRUE(cache.Get(source).image.starts_with("\177ELF"));
    }
  }
}

TEST(Architecture, CountsResidentBlocksByTheirScarcestResource) {
  const Architecture hopper = Architecture::Named("sm_90a");
  EXPECT_EQ(hopper.ResidentBlocks(128, 255, 1000), 2);
  EXPECT_EQ(hopper.ResidentBlocks(128, 128, 1000), 4);
  EXPECT_EQ(hopper.ResidentBlocks(128, 32, 100 << 10), 2);
  EXPECT_EQ(Architecture::Named("sm_89").ResidentBlocks(128, 32, 64 << 10), 1);
}

class CountingCompiler final : public Compiler {
 public:
  CountingCompiler(std::string version, std::atomic<int>& count)
      : version_(std::move(version)), count_(count) {}
  std::string Version() const override { return version_; }
  std::string Fingerprint() const override { return version_; }
  Binary Compile(const std::string& source) const override {
    ++count_;
    if (source == "bad") throw KernelError("syntax");
    return {version_ + '\0' + source, "log"};
  }

 private:
  std::string version_;
  std::atomic<int>& count_;
};

TEST(CompileCache, ReusesOnlyWholeEntriesOfTheSameSourceAndCompiler) {
  const TempFolder folder;
  ThreadPool threads(2);
  std::atomic<int> count = 0;
  const auto get = [&](const std::string& version, const std::string& source) {
    CompileCache cache(std::make_unique<CountingCompiler>(version, count),
                       folder.path(), threads);
    const std::vector<std::string> likely = {"a", "b", "c"};
    count = 0;
    EXPECT_EQ(cache.Get(source, likely).image, version + '\0' + source);
    return count.load();
  };
  EXPECT_EQ(get("1", "a"), 2);
  EXPECT_EQ(get("1", "b"), 0);
  EXPECT_EQ(get("1", "c"), 1);
  EXPECT_EQ(get("2", "a"), 2);
  EXPECT_THROW(get("1", "bad"), KernelError);
  for (const Path& file : std::filesystem::directory_iterator(folder.path())) {
    std::filesystem::resize_file(file, std::filesystem::file_size(file) - 1);
  }
  EXPECT_EQ(get("1", "a"), 2);
}

tuner::test::Output Attune(std::string_view command) {
  const std::vector<std::string_view> words = Split(command, ' ');
  std::vector<std::string> arguments = {"XDG_CACHE_HOME=" KERNEL_CACHE,
                                        ATTUNE_PROGRAM};
  arguments.insert(arguments.end(), words.begin(), words.end());
  return tuner::test::RunProgram("/usr/bin/env", arguments,
                                 TempFolder().path());
}

TEST(Program, ADryRunReportsResourcesAndPrunesWhatSpills) {
  const auto output = Attune(
      "sweep --backend cuda --dry-run --arch sm_90a --json "
      "--workload heads=8,head_dim=128,q_len=2k --set block_m=64 --set warps=4 "
      "--set block_d=64 --set stages=2 --set block_n=32 --set occupancy=1,4");
  ASSERT_EQ(output.status, 0) << output.err;
  const Json candidates = Json::parse(output.out).at("candidates");
  ASSERT_GE(candidates.size(), 2);
  for (const Json& candidate : candidates) {
    const int occupancy = candidate.at("config").at("occupancy");
    EXPECT_EQ(candidate.at("family"), "mma");
    EXPECT_LE(candidate.at("registers"), occupancy == 4 ? 128 : 255);
    EXPECT_GT(candidate.at("registers"), 64 + 16);
    EXPECT_EQ(candidate.at("shared_bytes"),
              64 * 128 * 2 + 2 * 32 * 64 * 2 + 48);
    EXPECT_EQ(candidate.contains("pruned"), candidate.at("spill_bytes") > 64);
  }
}

TEST(Program, SaysWhatIsMissingOrWrong) {
  const auto expect = [](std::string_view command, std::string_view cause) {
    const auto output = Attune(command);
    EXPECT_EQ(output.status, 2) << command;
    EXPECT_TRUE(Mentions(output.err, cause));
  };
  expect("sweep --backend cuda --arch sm_90a", "--dry-run");
  expect("sweep --backend cuda --dry-run --arch sm_70", "sm_80");
  expect("sweep --backend cuda --dry-run --arch sm_80 --kv-dtype f32",
         "no f32");
  expect("sweep --dry-run --arch sm_80", "--backend cuda");
  expect("sweep --workload heads=1,head_dim=8,kv_len=9,page_size=24",
         "multiple of 16");
  expect(
      "sweep --backend cuda --dry-run --arch sm_80 --workload "
      "heads=1,head_dim=8,kv_len=9,cache=plain",
      "contiguous or paged");
  if (GpuNames().empty()) expect("sweep --backend cuda", "needs an NVIDIA GPU");
}

}  // namespace
}  // namespace attune::tuner::cuda::test
