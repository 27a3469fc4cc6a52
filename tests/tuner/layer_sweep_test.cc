// Products and layers as workloads.

#include "attune/layer.h"
#include "tests/tuner/support.h"
#include "tuner/cpu/backend.h"
#include "tuner/layer/expected_rows.h"
#include "tuner/results.h"
#include "tuner/spelling.h"
#include "tuner/sweep.h"
#include "tuner/workload_spec.h"

namespace attune::tuner::test {
namespace {

constexpr std::string_view kLayer =
    "op=layer,model_dim=200,qk_norm=1,rope=half,rope_base=1000000,rope_scaling="
    "8,batch=2,heads=4,kv_heads=2,head_dim=64,"
    "q_len=1:9,kv_len=300:70,window=50,cache=ring";

TEST(LayerSpec, SurvivesBeingWrittenOut) {
  constexpr std::string_view kTiny =
      "op=layer,model_dim=8,weights=f32,heads=1,kv_heads=1,head_dim=8,q_len=1,"
      "kv_len=1";
  for (const std::string_view spec :
       Words{kLayer, "op=matvec,rows=3,columns=5",
             "op=two_matvec,rows=3,columns=5,gelu=1",
             "op=matmul,rows=3,columns=5,tokens=7", kTiny}) {
    EXPECT_EQ(FormatWorkload(ParseWorkload(spec)), spec);
  }
}

TEST(LayerSpec, NamesWhatIsWrong) {
  for (const auto& [spec, cause] :
       std::initializer_list<std::pair<const char*, const char*>>{
           {"op=layer,heads=1,head_dim=8,q_len=1", "needs model_dim"},
           {"model_dim=8,heads=1,head_dim=8,q_len=1", "op=layer does"},
           {"op=layer,model_dim=8,heads=1,head_dim=8,q_len=2,kv_len=1",
            "includes its q_len"},
           {"op=layer,model_dim=8,heads=1,head_dim=8,q_len=1,cache=plain",
            "appends"},
           {"op=layer,model_dim=8,heads=1,head_dim=8,q_len=1,weights=int8",
            "f32 or bf16"},
           {"op=matmul,rows=8,columns=8", "needs tokens"},
           {"op=matvec,rows=8,columns=8,tokens=2", "op=matmul does"},
           {"op=matvec,rows=8,colums=8", "did you mean columns?"}}) {
    EXPECT_TRUE(IsRefused([&] { ParseWorkload(spec); }, cause)) << spec;
  }
}

TEST(LayerWork, IsThatOfItsParts) {
  const Work work = WorkOf(
      Job{ParseWorkload(
              "op=layer,model_dim=100,heads=4,kv_heads=2,head_dim=10,kv_len=7"),
          DType::kInt8});
  const double weights = 80 * 100 + 100 * 40;
  EXPECT_EQ(work.weight_flops, 2 * weights);
  EXPECT_EQ(work.flops, 2 * weights + 7 * 2 * 4 * 20);
  EXPECT_EQ(work.bytes, 2 * weights + 7 * 2 * 20);
}

TEST(LayerSweep, TimesTheLayerWithTheWinnersOfItsParts) {
  const TempFolder folder;
  const auto backend = cpu::MakeBackend(/*threads=*/1);
  SweepOptions options;
  options.workloads = {ParseWorkload(kLayer)};
  options.dtypes = {DType::kBF16};
  options.overrides = {{"block_n", {48}}};
  options.budget = 0.5;
  options.results = folder / "layer.jsonl";
  const SweepOutcome outcome = Sweep(options, *backend);
  ASSERT_EQ(outcome.winners.size(), 1U);
  ASSERT_EQ(outcome.parts.size(), 3U);
  EXPECT_EQ(outcome.parts[0].job.product().weights,
            (WeightsShape{DType::kBF16, 512, 200}));
  EXPECT_EQ(outcome.parts[2].job.product().tokens, 10);

  const Winner layer = ReadResults(options.results).at(0).winners.at(3);
  EXPECT_GT(layer.error, 1e-3);
  EXPECT_LT(layer.error, 8e-3);
  for (size_t i = 0; i < kLayerParts.size(); ++i) {
    EXPECT_EQ(SizeOf(outcome.parts[i].candidate.config, "block_n"), 48);
    for (const auto& [axis, value] : outcome.parts[i].candidate.config) {
      EXPECT_EQ(
          layer.candidate.config.at(fmt::format("{}.{}", kLayerParts[i], axis)),
          value);
    }
  }
  Words stages;
  for (const auto& [stage, ms] : layer.stages_ms) {
    stages.push_back(stage);
    EXPECT_GT(ms, 0);
  }
  EXPECT_EQ(stages, (Words{"qkv", "append", "attention", "out"}));
  EXPECT_GT(Sweep(options, *backend).winners.at(0).reused, 0);
}

TEST(ProductFixture, PassesEveryCandidateOfEachForm) {
  const auto backend = cpu::MakeBackend(/*threads=*/1);
  for (const char* spec :
       {"op=matvec,rows=1,columns=70", "op=two_matvec,rows=50,columns=300",
        "op=two_matvec,rows=3,columns=300,gelu=1",
        "op=matmul,rows=70,columns=130,tokens=9"}) {
    for (const DType dtype : {DType::kF32, DType::kBF16}) {
      const Job job{ParseWorkload(spec), dtype};
      const auto fixture = MakeFixture(job.workload, /*seed=*/1, *backend);
      const auto stage = fixture->Prepare(dtype);
      const Space space(FamiliesOf(job, *backend), {});
      for (size_t id = 0; id < space.size(); ++id) {
        ASSERT_EQ(fixture->Check(*stage->MakeTrial(space[id]), dtype).fault, "")
            << spec << ToString(space[id]);
      }
    }
  }
  const Job huge{
      ParseWorkload("op=matmul,rows=16384k,columns=16384k,tokens=16384k")};
  EXPECT_TRUE(
      IsRefused([&] { RequireRunnable(huge, *backend); }, "GB of memory"));
  EXPECT_TRUE(IsRefused(
      [&] { RequireRunnable({huge.workload, DType::kInt8}, *backend); },
      "f32 or bf16"));
}

TEST(ExpectedRows, RejectAWrongOrUnwrittenOutput) {
  struct Writer : Trial {
    Edges EdgesOf(int /*sequence*/) const override { return {}; }
    void Run() override { std::ranges::copy(written, out.begin()); }
    double Time() override { return 1; }

    std::vector<float> written;
    std::array<float, 4> out{};
  } trial;
  layer::ExpectedRows expected;
  expected.Add(/*token=*/1, {0, 1}, {3, 4}, /*typical=*/1);
  const auto fault = [&](std::vector<float> written) {
    trial.written = std::move(written);
    return expected.Check(trial, {trial.out.data(), 2, 2}, 0.01).fault;
  };
  EXPECT_EQ(fault({0, 0, 3, 4.04}), "");
  EXPECT_TRUE(Mentions(fault({0, 0, 3, 4.06}), "past 0.01"));
  EXPECT_TRUE(Mentions(fault({0, 0, 4, 3}), "at token 1"));
  EXPECT_TRUE(Mentions(fault({0, 0, 3}), "unwritten"));
}

}  // namespace
}  // namespace attune::tuner::test
