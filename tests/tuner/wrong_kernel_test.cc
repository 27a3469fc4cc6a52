// Wrong kernels, planted in a sweep in which they would be the fastest.

#include <algorithm>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "tests/tuner/scripted_backend.h"
#include "tests/tuner/support.h"
#include "tuner/sweep.h"
#include "tuner/workload_spec.h"

namespace attune::tuner::test {
namespace {

constexpr const char* kSmall = "heads=4,kv_heads=2,head_dim=32,q_len=40";
// Too large for every row to be checked.
constexpr const char* kCheckedPrefill =
    "heads=4,kv_heads=2,head_dim=64,q_len=600";
constexpr const char* kLongDecode = "heads=2,kv_heads=1,head_dim=64,kv_len=32k";

// A call to the library, for a planted kernel to tamper with.
struct Call {
  void Run() {
    status = Attend(problem, {}, operands, cache, executor, workspace);
  }
  const Sequence& sequence() const { return problem.sequences.front(); }

  Problem problem;
  Operands operands;
  const KvCache& cache;
  Executor& executor;
  Buffer& workspace;
  Status status;
};
using Plant = std::function<void(Call&)>;

cpu::Family Planted(const Plant& plant) {
  return PlantedFamily(
      "planted",
      [plant](const Problem& problem, const Operands& operands,
              const KvCache& cache, Executor& executor, Buffer& workspace) {
        Call call{problem, operands, cache, executor, workspace, {}};
        plant(call);
        return call.status;
      });
}

Plant DropKey(int key) {
  return [key](Call& call) {
    std::vector<float> bias(call.sequence().kv_len);
    bias.at(key) = -std::numeric_limits<float>::infinity();
    call.operands.bias = {bias.data()};
    call.Run();
  };
}

Plant WidenWindow(int keys) {
  return [keys](Call& call) {
    call.problem.window += keys;
    call.Run();
  };
}

struct Report {
  SweepOutcome outcome;
  std::vector<std::string> faults;
  std::set<std::string> timed;  // Families.
  std::string results;
};

Report SweepFamilies(std::vector<cpu::Family> families, std::string_view spec,
                     std::vector<DType> dtypes) {
  Report report;
  ScriptedBackend backend(std::move(families), [&](const Candidate& candidate) {
    report.timed.insert(candidate.family);
    return candidate.family == "planted" ? 0.02 : 1.0;
  });
  const TempFolder folder;
  SweepOptions options;
  options.workloads = {ParseWorkload(spec)};
  options.dtypes = std::move(dtypes);
  options.strategy = "exhaustive";
  options.results = folder / "tuned.jsonl";
  SweepObserver observer;
  observer.on_rejection = [&](const Job& /*job*/, const TrialRecord& trial) {
    report.faults.push_back(trial.candidate.family + ": " +
                            trial.verdict.fault);
  };
  report.outcome = Sweep(options, backend, observer);
  report.results = Contents(options.results);
  return report;
}

// The planted kernel runs first, so any damage that it leaves behind would get
// the honest one rejected too.
void ExpectRejected(std::string_view spec, const Plant& plant,
                    std::string_view fault,
                    const std::vector<DType>& dtypes = {DType::kF32,
                                                        DType::kBF16}) {
  SCOPED_TRACE(spec);
  const Report report =
      SweepFamilies({Planted(plant), HonestFamily("honest")}, spec, dtypes);
  EXPECT_EQ(report.timed, std::set<std::string>{"honest"});
  EXPECT_TRUE(Mentions(report.results, R"("outcome":"rejected")"));
  ASSERT_EQ(report.faults.size(), dtypes.size());
  ASSERT_EQ(report.outcome.winners.size(), dtypes.size());
  for (size_t i = 0; i < dtypes.size(); ++i) {
    EXPECT_TRUE(Mentions(report.faults[i], "planted: "));
    EXPECT_TRUE(Mentions(report.faults[i], fault));
    const Winner& winner = report.outcome.winners[i];
    EXPECT_EQ(winner.candidate.family, "honest");
    EXPECT_EQ(winner.rejected, 1);
    EXPECT_FALSE(winner.default_time_ms.has_value());
  }
}

TEST(WrongKernel, WouldWinIfItWereRight) {
  for (const char* spec : {kSmall, kCheckedPrefill, kLongDecode}) {
    const Report report = SweepFamilies(
        {HonestFamily("honest"), Planted(&Call::Run)}, spec, {DType::kBF16});
    EXPECT_TRUE(report.faults.empty());
    ASSERT_EQ(report.outcome.winners.size(), 1U);
    EXPECT_EQ(report.outcome.winners[0].candidate.family, "planted");
  }
}

TEST(WrongKernel, DropsTheTailKey) {
  ExpectRejected(kSmall, DropKey(39), "an error of");
  ExpectRejected(kCheckedPrefill, DropKey(599), "an error of");
}

// Random rows stay within bf16's bound here, so the fault names a probe.
TEST(WrongKernel, DropsOneKeyOfALongContext) {
  for (const int key : {32767, 0}) {
    ExpectRejected(kLongDecode, DropKey(key),
                   "probing key " + std::to_string(key), {DType::kBF16});
  }
}

TEST(WrongKernel, DropsAKeyAtTheEdgeOfTheLastTile) {
  for (const int key : {32751, 32752}) {
    ExpectRejected(kLongDecode, DropKey(key),
                   "probing key " + std::to_string(key), {DType::kBF16});
  }
}

TEST(WrongKernel, DropsTheTailKeyOfATinyHead) {
  for (const char* spec :
       {"heads=4,head_dim=1,kv_len=5", "heads=1,head_dim=4,kv_len=9",
        "heads=2,head_dim=8,v_dim=16,kv_len=200",
        "heads=2,head_dim=16,kv_len=1000"}) {
    const int last = ParseWorkload(spec).sequences[0].kv_len - 1;
    ExpectRejected(spec, DropKey(last), "an error of");
  }
}

TEST(WrongKernel, HasAWindowOffByOne) {
  for (const char* spec :
       {"heads=2,head_dim=32,q_len=40,window=8",
        "heads=2,head_dim=64,q_len=1000,window=300",
        "heads=2,head_dim=64,q_len=1000,window=300,mask=none",
        "heads=2,kv_heads=1,head_dim=64,kv_len=10000,window=8k"}) {
    ExpectRejected(spec, WidenWindow(+1), "an error of");
    ExpectRejected(spec, WidenWindow(-1), "an error of");
  }
}

TEST(WrongKernel, SeesOneKeyOfTheFuture) {
  const auto peek = [](Call& call) {
    Sequence shifted = call.sequence();
    shifted.q_start = shifted.kv_len - shifted.q_len + 1;
    call.problem.sequences = {&shifted, 1};
    call.Run();
  };
  ExpectRejected("heads=2,head_dim=64,q_len=4,kv_len=8k", peek, "an error of");
}

// In bf16 the row may still hold the honest kernel's values from f32.
TEST(WrongKernel, LeavesARowUnwritten) {
  const auto skip_row = [](Call& call) {
    float* row = call.operands.out.Row(0, 2, 333);
    const std::vector<float> before(row, row + call.problem.ValueDim());
    call.Run();
    std::ranges::copy(before, row);
  };
  ExpectRejected(kCheckedPrefill, skip_row, "unwritten");
}

TEST(WrongKernel, WritesPastAShortSequence) {
  const auto overrun = [](Call& call) {
    call.Run();
    *call.operands.out.Row(0, 0, call.sequence().q_len) = 0;
  };
  ExpectRejected("heads=2,head_dim=32,q_len=3:9", overrun, "wrote past");
}

TEST(WrongKernel, ChangesAQuery) {
  // The last row is a probe, and the other an ordinary one.
  for (const int token : {599, 333}) {
    const auto scribble = [token](Call& call) {
      call.Run();
      *const_cast<float*>(call.operands.q.Row(0, 3, token)) += 1;
    };
    ExpectRejected(kCheckedPrefill, scribble, "changed its inputs");
  }
}

TEST(WrongKernel, ChangesTheCache) {
  const auto scribble = [](Call& call) {
    call.Run();
    *const_cast<uint32_t*>(call.cache.words()) ^= 0x80000000;
  };
  ExpectRejected("heads=2,head_dim=32,q_len=2,kv_len=40", scribble,
                 "changed the cache");
}

TEST(WrongKernel, IsSlightlyTooCoarse) {
  const auto inflate = [](float factor) {
    return [factor](Call& call) {
      call.Run();
      std::for_each(call.operands.out.data, call.operands.out.Row(1, 0, 0),
                    [factor](float& value) { value *= factor; });
    };
  };
  // Past the bound on the whole, but within the bound on a row.
  ExpectRejected(kSmall, inflate(1.00003F), "past 2e-05", {DType::kF32});
  ExpectRejected(kSmall, inflate(1.012F), "past 0.008", {DType::kBF16});
}

TEST(WrongKernel, ReturnsAnError) {
  const auto refuse = [](Call& call) {
    call.Run();
    call.status = Status::Error("out of luck");
  };
  ExpectRejected(kSmall, refuse, "out of luck");
}

TEST(WrongKernel, AloneMakesTheSweepFail) {
  const Report report =
      SweepFamilies({Planted(DropKey(39))}, kSmall, {DType::kBF16});
  EXPECT_TRUE(report.timed.empty());
  EXPECT_TRUE(report.outcome.winners.empty());
  ASSERT_EQ(report.outcome.failures.size(), 1U);
  EXPECT_EQ(report.outcome.failures[0].dtype, DType::kBF16);
  EXPECT_FALSE(Mentions(report.results, R"("type":"winner")"));
}

}  // namespace
}  // namespace attune::tuner::test
