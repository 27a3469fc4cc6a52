// An engine's calls of the tuned CUDA kernels, as a library that
// torch_attention.py loads to time them in turn with the peers.
//
//   nvcc -std=c++20 -gencode=arch=compute_90a,code=sm_90a -shared
//       -Xcompiler=-fPIC -I kernels/include -I FOLDER_OF_TUNED_H
//       bench/peers/attune_bridge.cu -o attune_bridge.so

#include "attune/cuda/kernel_set.cuh"
#include "tuned.h"

namespace gpu = attune::cuda;

constexpr auto kVariants = gpu::VariantsOf<attune::tuned::kEntries>();
using Kernels = gpu::KernelSet<kVariants>;

// Arrays are bf16 and [batch, heads, tokens, dim].
struct Call {
  int batch, heads, kv_heads, head_dim, v_dim, q_len, kv_len, is_causal, window;
  float softcap, scale;
  void *q, *k, *v, *out;
  void *new_k, *new_v;  // Null to leave out the append.
  int* kv_lens;
  void* workspace;
  size_t workspace_bytes;
  cudaStream_t stream;
  const char* device;
};

// Returns null, or what went wrong.
extern "C" const char* attend(const Call* call) {
  const Call& c = *call;
  const gpu::Problem problem{
      .heads = c.heads,
      .kv_heads = c.kv_heads,
      .head_dim = c.head_dim,
      .v_dim = c.v_dim,
      .mask = c.is_causal ? attune::Mask::kCausal : attune::Mask::kNone,
      .window = c.window,
      .scale = c.scale,
      .softcap = c.softcap,
      .batch = c.batch,
      .max_q_len = c.q_len,
      .max_kv_len = c.kv_len};
  const gpu::Config config = attune::tuned::Lookup(problem, c.device).config;
  if (config.family == "tile") return "the winner needs the tile toolkit";
  const auto array = attune::HeadMajor<void>;
  const gpu::Lengths lengths{.kv_lens = c.kv_lens};
  const gpu::KvCache cache{.k = array(c.k, c.kv_heads, c.kv_len, c.head_dim),
                           .v = array(c.v, c.kv_heads, c.kv_len, c.v_dim)};
  attune::Status status;
  if (c.new_k) {
    status = Kernels::Append(
        problem, lengths, array(c.new_k, c.kv_heads, c.q_len, c.head_dim),
        array(c.new_v, c.kv_heads, c.q_len, c.v_dim), cache, c.stream);
  }
  if (status.ok()) {
    status = Kernels::Attend(problem, config, lengths, cache,
                             {.q = array(c.q, c.heads, c.q_len, c.head_dim),
                              .out = array(c.out, c.heads, c.q_len, c.v_dim)},
                             {c.workspace, c.workspace_bytes}, c.stream);
  }
  return status.ok() ? nullptr : status.message();
}
