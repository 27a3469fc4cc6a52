// A small kernel over plain f32 arrays, and the program that tunes it:
//   tune_cpu_kernel sweep --workload heads=8,head_dim=64,kv_len=2k,cache=plain

#include <algorithm>
#include <cmath>
#include <vector>

#include "attune/tuner.h"

namespace {

namespace tuner = attune::tuner;
using attune::Operands;
using attune::PlainKv;
using attune::Problem;

// Independent sums let the compiler use vectors.
template <int kSums>
float Dot(const float* a, const float* b, int size) {
  float sums[kSums] = {};
  for (int d = 0; d < size; d += kSums) {
    for (int i = 0; i < kSums; ++i) sums[i] += a[d + i] * b[d + i];
  }
  float total = 0;
  for (const float sum : sums) total += sum;
  return total;
}

const float* Row(const attune::Tensor<const void>& array, int b, int head,
                 int key) {
  return static_cast<const float*>(array.data) + b * array.batch_stride +
         head * array.head_stride + key * array.token_stride;
}

struct Simple {
  void AttendRow(const Problem& problem, const Operands& operands,
                 const PlainKv& kv, int b, int head, int token) const {
    const attune::Sequence& lengths = problem.sequences[b];
    const int keys = lengths.kv_len - lengths.q_len + token + 1;
    const int kv_head = head / problem.GroupSize();
    const int v_dim = problem.ValueDim();
    const auto dot = sums == 1 ? Dot<1> : sums == 8 ? Dot<8> : Dot<32>;
    float* out = operands.out.Row(b, head, token);
    std::fill_n(out, v_dim, 0);
    attune::SoftmaxState state;
    std::vector<float> scores(block_n);
    for (int first = 0; first < keys; first += block_n) {
      scores.resize(std::min(block_n, keys - first));
      for (int key = first; float& score : scores) {
        score = problem.Scale() * dot(operands.q.Row(b, head, token),
                                      Row(kv.k, b, kv_head, key++),
                                      problem.head_dim);
      }
      attune::SoftmaxState block{std::ranges::max(scores), 0};
      for (float& score : scores)
        block.sum += score = std::exp(score - block.max);
      const attune::MergeWeights weights = Merge(state, block);
      for (int d = 0; d < v_dim; ++d) out[d] *= weights.own;
      for (int key = first; const float score : scores) {
        const float weight = score * weights.other / block.sum;
        const float* value = Row(kv.v, b, kv_head, key++);
        for (int d = 0; d < v_dim; ++d) out[d] += weight * value[d];
      }
    }
  }

  attune::Status operator()(const Problem& problem, const Operands& operands,
                            const PlainKv& kv, attune::Executor& threads,
                            attune::Buffer& /*workspace*/) const {
    threads.ForEach(threads.Workers(), [&](int worker) {
      for (int b = 0; b < std::ssize(problem.sequences); ++b) {
        for (int head = worker; head < problem.heads;
             head += threads.Workers()) {
          for (int token = 0; token < problem.sequences[b].q_len; ++token) {
            AttendRow(problem, operands, kv, b, head, token);
          }
        }
      }
    });
    return {};
  }

  int block_n;
  int sums;
};

tuner::cpu::Family SimpleFamily() {
  return {
      .name = "simple",
      .space =
          [](const Problem& problem, int /*workers*/) {
            return tuner::FamilySpace{
                .about = "one row at a time",
                .axes = {{"block_n", "keys at a time", {16, 64, 256}},
                         {"sums", "partial sums of a dot product", {1, 8, 32}}},
                .signature = tuner::ValidIf(
                    [dim = problem.head_dim](const tuner::Settings& settings) {
                      const int sums = tuner::SizeOf(settings, "sums");
                      return tuner::SizeOf(settings, "block_n") > 0 &&
                             (sums == 1 || sums == 8 || sums == 32) &&
                             dim % sums == 0;
                    })};
          },
      .bind =
          [](const tuner::Settings& settings) {
            return tuner::cpu::Kernel{
                .attend_plain = Simple{tuner::SizeOf(settings, "block_n"),
                                       tuner::SizeOf(settings, "sums")}};
          },
      // It knows no window or soft cap either. The checks will say so.
      .accepts =
          [](const Problem& problem) {
            return problem.cache == attune::CacheKind::kPlain &&
                   problem.kv_dtype == attune::DType::kF32;
          }};
}

}  // namespace

int main(int argc, char** argv) {
  return tuner::Main(argc, argv, {.cpu = {SimpleFamily()}});
}
