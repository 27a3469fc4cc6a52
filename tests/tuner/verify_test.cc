// .npy files, case folders, and the verdicts on them.

#include "tuner/verify/verify.h"
#include "tuner/dtypes.h"

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>

#include "gtest/gtest.h"
#include "tests/tuner/case_folder.h"
#include "tests/tuner/scripted_backend.h"
#include "tuner/text.h"

namespace attune::tuner::test {
namespace {

namespace fs = std::filesystem;

constexpr float kInf = std::numeric_limits<float>::infinity();
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

Array Read(std::string_view bytes) {
  return ReadNpy(TempFolder().Write("a.npy", bytes));
}

TEST(Npy, ReadsEachFloatType) {
  const std::vector<float> want = {1, -2.5, kInf};
  const std::vector<uint16_t> halves = {0x3C00, 0xC100, 0x7C00};
  const std::vector<double> doubles(want.begin(), want.end());
  EXPECT_EQ(Read(Npy("3,", want)).values, want);
  EXPECT_EQ(Read(NpyBytes("<f2", "3,", BytesOf(halves))).values, want);
  EXPECT_EQ(Read(NpyBytes("<f8", "3,", BytesOf(doubles))).values, want);
}

TEST(Npy, ReadsFortranOrder) {
  const std::vector<float> columns = {1, 4, 2, 5, 3, 6};
  const Array array = Read(
      NpyBytes("<f4", "2, 1, 3", BytesOf(columns), /*fortran_order=*/true));
  EXPECT_EQ(array.shape, (std::vector<size_t>{2, 1, 3}));
  EXPECT_EQ(array.values, (std::vector<float>{1, 2, 3, 4, 5, 6}));
}

TEST(Npy, RefusesWhatItCannotRead) {
  const auto refused = [](const std::string& bytes, std::string_view cause) {
    return IsRefused([&] { Read(bytes); }, cause);
  };
  EXPECT_TRUE(refused(NpyBytes("<i4", "1,", "abcd"), "<i4"));
  EXPECT_TRUE(refused(NpyBytes(">f4", "1,", "abcd"), ">f4"));
  EXPECT_TRUE(refused(Npy("3,", {1, 2}), "shorter than its shape"));
  EXPECT_TRUE(refused(Npy("4294967296, 4294967296", {1}), "its shape"));
  EXPECT_TRUE(refused("1.0, 2.0, 3.0, 4.0\n", "a.npy"));
  const std::string whole = Npy("2,", {1, 2});
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_TRUE(refused(whole.substr(0, size), "a.npy")) << size;
  }
}

class MeanCase : public testing::Test {
 protected:
  void Write(const Path& name, std::string_view contents) const {
    folder.Write(path / name, contents);
  }
  void Expect(const std::vector<float>& out) const {
    Write("out.npy", Npy("1, 1, 2, 2", out));
  }
  // Adds to the required keys.
  void Set(const std::string& settings) const {
    Write("case.json", R"({"mask": "causal", "atol": 1e-5, "rtol": 1e-4, )" +
                           settings + "}");
  }
  std::string Faults(DType dtype = DType::kF32) const {
    std::string text;
    for (const auto& line : Verify(ReadCase(path), dtype, *backend).faults) {
      text += line + '\n';
    }
    return text;
  }
  testing::AssertionResult Refused(std::string_view cause) const {
    return IsRefused([&] { ReadCase(path); }, cause);
  }

  const TempFolder folder;
  const Path path = WriteMeanCase(folder, "mean");
  std::unique_ptr<Backend> backend = cpu::MakeBackend(/*threads=*/1);
};

TEST_F(MeanCase, Passes) {
  Write("lse.npy", Npy("1, 1, 2", {0, std::log(2.0F)}));
  EXPECT_EQ(Faults(DType::kF32), "");
  EXPECT_EQ(Faults(DType::kBF16), "");
}

TEST_F(MeanCase, IsHeldToItsToleranceInF32) {
  Expect({2, 4, 4, 8.0007F});
  EXPECT_EQ(Faults(), "");
  Expect({2, 4, 4, 8.001F});
  EXPECT_TRUE(Mentions(Faults(), "1 of 4 values of out are wrong"));
  EXPECT_TRUE(Mentions(Faults(), "out[0, 0, 1, 1]: got 8, want 8.001"));
}

TEST_F(MeanCase, IsHeldToTheErrorBoundInBF16) {
  // The output's norm is 10.
  Expect({2, 4, 4, 8.07F});
  EXPECT_EQ(Faults(DType::kBF16), "");
  Expect({2, 4, 4, 8.09F});
  EXPECT_TRUE(Mentions(Faults(DType::kBF16), "past 0.008"));
}

TEST_F(MeanCase, NeverPassesAgainstNaNOrInfinity) {
  for (const float value : {kNaN, kInf}) {
    Expect({2, 4, value, 8});
    EXPECT_NE(Faults(DType::kF32), "");
    EXPECT_NE(Faults(DType::kBF16), "");
  }
}

TEST_F(MeanCase, InBF16ChecksOnlyWhereTheLseIsInfinite) {
  Write("lse.npy", Npy("1, 1, 2", {0, 5}));
  EXPECT_TRUE(Mentions(Faults(DType::kF32), "lse[0, 0, 1]"));
  EXPECT_EQ(Faults(DType::kBF16), "");
  Write("lse.npy", Npy("1, 1, 2", {-kInf, 5}));
  EXPECT_TRUE(Mentions(Faults(DType::kBF16), "lse[0, 0, 0]"));
}

TEST_F(MeanCase, FollowsEachMaskSetting) {
  const std::vector<std::pair<const char*, std::vector<float>>> settings = {
      {R"("window": 1)", {2, 4, 6, 12}},
      {R"("prefix": 2)", {4, 8, 4, 8}},
      {R"("prefix": [2], "window": null)", {4, 8, 4, 8}},
      {R"("kv_len": [1])", {0, 0, 2, 4}},
      {R"("kv_len": [0])", {0, 0, 0, 0}},
      {R"("q_start": [-1])", {0, 0, 2, 4}}};
  for (const auto& [setting, out] : settings) {
    Set(setting);
    Expect(out);
    EXPECT_EQ(Faults(), "") << setting;
  }
}

// Each of these makes the second row's weights 1/4 and 3/4.
TEST_F(MeanCase, FollowsEachScoreModifier) {
  const float log3 = std::log(3.0F);
  Expect({2, 4, 5, 10});
  Write("bias.npy", Npy("1, 1, 1, 2", {0, log3}));
  EXPECT_EQ(Faults(), "");
  fs::remove(path / "bias.npy");
  Write("alibi.npy", Npy("1,", {log3}));
  EXPECT_EQ(Faults(), "");
  fs::remove(path / "alibi.npy");
  Write("q.npy", Npy("1, 1, 2, 1", {0, -log3}));
  Set(R"("scale": 0.5)");
  EXPECT_EQ(Faults(), "");
  Set(R"("scale": 1000, "softcap": 0.54930614)");
  EXPECT_EQ(Faults(), "");
}

TEST_F(MeanCase, BroadcastsABiasOverTheKeysAndCountsASink) {
  Write("bias.npy", Npy("1, 1, 2, 1", {-kInf, 0}));
  Write("sinks.npy", Npy("1,", {std::log(2.0F)}));
  Expect({0, 0, 2, 4});
  EXPECT_EQ(Faults(), "");
}

TEST_F(MeanCase, FailsAKernelThatDoesNotRepeatItself) {
  int calls = 0;
  backend = cpu::MakeBackend(
      /*threads=*/1,
      {PlantedFamily(
          "unsteady",
          [&](const Problem& problem, const Operands& operands,
              const KvCache& cache, Executor& executor, Buffer& workspace) {
            const Status status =
                Attend(problem, {}, operands, cache, executor, workspace);
            *operands.out.data += 1e-6F * calls++;
            return status;
          })});
  EXPECT_TRUE(Mentions(Faults(), "other bits"));
}

TEST_F(MeanCase, NamesABadSetting) {
  const std::vector<std::pair<const char*, const char*>> bad = {
      {R"("windows": 1)", R"(unknown key "windows")"},
      {R"("window": 1.5)", "window must hold whole numbers"},
      {R"("window": -1)", "window must be"},
      {R"("scale": 0)", "scale must be"},
      {R"("softcap": "50")", "softcap"},
      {R"("kv_len": [3])", "past the 2 keys"},
      {R"("kv_len": [1, 1])", "an entry for each"},
      {R"("window": )", "case.json"}};
  for (const auto& [setting, cause] : bad) {
    Set(setting);
    EXPECT_TRUE(Refused(cause));
  }
  Write("case.json", R"({"atol": 0, "rtol": 0})");
  EXPECT_TRUE(Refused("needs mask"));
  Write("case.json", R"({"mask": "none", "rtol": 0})");
  EXPECT_TRUE(Refused("needs atol"));
}

TEST_F(MeanCase, NamesABadArray) {
  for (const std::string name :
       {"k.npy", "v.npy", "out.npy", "lse.npy", "sinks.npy", "bias.npy"}) {
    Write(name, Npy("3, 1, 1, 1", {0, 0, 0}));
    EXPECT_TRUE(Refused(name + " has shape"));
    fs::remove(path / name);
    WriteMeanCase(folder, "mean");
  }
  fs::remove(path / "q.npy");
  EXPECT_TRUE(Refused("q.npy: No such file"));
}

TEST(FindCases, SearchesFoldersButNotLoops) {
  const TempFolder folder;
  const Path deep = WriteMeanCase(folder, "b/deep/er");
  const Path shallow = WriteMeanCase(folder, "a");
  fs::create_directory_symlink(folder.path(), folder / "b/loop");
  EXPECT_EQ(FindCases(folder.path()), (std::vector{shallow, deep}));
  EXPECT_EQ(FindCases(deep), std::vector{deep});
  EXPECT_EQ(FindCases(deep / "case.json"), std::vector{deep});
  EXPECT_TRUE(IsRefused([] { FindCases(TempFolder().path()); }, "no case"));
}

TEST(ExtraCases, PassInEachDType) {
  const char* roots = std::getenv("ATTUNE_EXTRA_CASES");
  if (roots == nullptr || *roots == '\0') {
    GTEST_SKIP() << "set ATTUNE_EXTRA_CASES to folders, separated by colons";
  }
  const auto backend = cpu::MakeBackend(/*threads=*/1);
  for (const std::string_view root : Split(roots, ':')) {
    if (root.empty()) continue;
    for (const Path& path : FindCases(root)) {
      const Case expected = ReadCase(path);
      for (const DType dtype : backend->Offers().dtypes) {
        EXPECT_EQ(Verify(expected, dtype, *backend).faults,
                  std::vector<std::string>())
            << path << " " << InfoOf(dtype).name;
      }
    }
  }
}

}  // namespace
}  // namespace attune::tuner::test
