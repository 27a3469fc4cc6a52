// A small CUDA kernel for bf16, and the program that tunes it:
//   tune_cuda_kernel sweep --backend cuda --workload
//   heads=8,head_dim=64,q_len=99
// With no GPU, add --dry-run --arch sm_90a to compile its candidates.

#include <cmath>
#include <string>

#include "attune/tuner.h"

namespace {

namespace gpu = attune::cuda;
namespace tuner = attune::tuner;

// NVRTC takes any CUDA C++. Attune's wrappers in device.h are optional, and let
// its host harness run the kernel too. A thread makes kColumns of a row.
constexpr const char* kKernel = R"(
#include "device.h"
using namespace attune::cuda;
struct Array { unsigned short* data; long long batch, head, token; };
struct Params { Array q, k, v, out; int batch, heads, group, q_len, kv_len; float scale; };

ATTUNE_DEVICE unsigned short* Row(Array a, int b, int head, int token) {
  return a.data + b * a.batch + head * a.head + token * a.token;
}
ATTUNE_DEVICE float Widen(const unsigned short* at) { return FromBits(Word{Load(at)} << 16); }

extern "C" ATTUNE_KERNEL(Simple, Params, kThreads, 1) {
  const int index = BlockIndex() * kThreads + ThreadIndex();
  const int column = index % (kDim / kColumns) * kColumns, row = index / (kDim / kColumns);
  const int token = row % params.q_len, head = row / params.q_len % params.heads;
  const int b = row / params.q_len / params.heads, kv_head = head / params.group;
  if (b >= params.batch) return;
  float max = -3e38f, sum = 0, out[kColumns] = {};
  for (int key = 0; key <= params.kv_len - params.q_len + token; ++key) {
    float score = 0;
    for (int d = 0; d < kDim; ++d) {
      score += Widen(Row(params.q, b, head, token) + d) * Widen(Row(params.k, b, kv_head, key) + d);
    }
    score *= params.scale * 1.44269504f;
    const float new_max = Larger(max, score), old = Exp2(max - new_max), weight = Exp2(score - new_max);
    max = new_max;
    sum = sum * old + weight;
    for (int i = 0; i < kColumns; ++i) {
      out[i] = out[i] * old + weight * Widen(Row(params.v, b, kv_head, key) + column + i);
    }
  }
  for (int i = 0; i < kColumns; i += 2) {
    Store(reinterpret_cast<Word*>(Row(params.out, b, head, token) + column + i),
          Pack<attune::DType::kBF16>(out[i] / sum, out[i + 1] / sum));
  }
})";

struct Params {
  attune::Tensor<const void> q;
  attune::Tensor<void> k, v, out;
  int batch, heads, group, q_len, kv_len;
  float scale;
};

tuner::cuda::Kernel Bind(const gpu::Problem& problem,
                         const tuner::Settings& settings) {
  const int threads = tuner::SizeOf(settings, "threads");
  const int columns = tuner::SizeOf(settings, "columns");
  const std::string constants =
      "constexpr int kDim = " + std::to_string(problem.head_dim) +
      ", kThreads = " + std::to_string(threads) +
      ", kColumns = " + std::to_string(columns) + ";";
  const auto attend = [threads, columns](const tuner::cuda::DeviceCall& call) {
    const gpu::Problem& p = call.problem;
    const Params params{
        call.operands.q,
        call.cache.k,
        call.cache.v,
        call.operands.out,
        p.batch,
        p.heads,
        p.heads / p.kv_heads,
        p.max_q_len,
        p.max_kv_len,
        p.scale != 0 ? p.scale : 1 / std::sqrt(static_cast<float>(p.head_dim))};
    const int all = p.batch * p.heads * p.max_q_len * (p.head_dim / columns);
    call.launch(0,
                {static_cast<unsigned>((all + threads - 1) / threads), threads},
                &params);
    return attune::Status();
  };
  return {.entry_points = {{constants + kKernel, "Simple"}}, .attend = attend};
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): the tests run it too.
tuner::cuda::Family SimpleFamily() {
  return {.name = "simple",
          .space =
              [](const gpu::Problem& /*problem*/,
                 const tuner::cuda::Architecture& /*architecture*/) {
                return tuner::FamilySpace{
                    .about = "a thread for a few columns of a row",
                    .axes = {
                        {"threads", "in a block", {128, 256}},
                        {"columns", "of the output, for each thread", {8, 4}}}};
              },
          .bind = Bind,
          .accepts =
              [](const gpu::Problem& problem) {
                return problem.kv_dtype == attune::DType::kBF16 &&
                       problem.page_size == 0;
              }};
}

// NOLINTNEXTLINE(misc-use-internal-linkage): the tests rename it.
int main(int argc, char** argv) {
  return tuner::Main(argc, argv, {.cuda = {SimpleFamily()}});
}
