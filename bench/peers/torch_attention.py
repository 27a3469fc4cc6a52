"""Times PyTorch's attention on the workloads that `attune list --json` prints.

The method is the CUDA sweep's: bf16, graph replay between events, a cold L2, and
the median of samples taken in turn. The peers' times leave out appending to the
cache. Given attune_bridge.cu as a library, it times Attune with and without that.
"""

import argparse
import ctypes
import json
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache, partial
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from torch.nn.functional import scaled_dot_product_attention

BF16_BOUND = 8e-3
SAMPLES = 21
WORKSPACE_BYTES = 256 << 20

Call = Callable[[], Tensor]


@dataclass(frozen=True)
class Workload:
    name: str
    batch: int
    heads: int
    kv_heads: int
    head_dim: int
    v_dim: int
    q_len: int
    kv_len: int
    mask: str
    window: int
    softcap: float
    scale: float

    def is_visible(self, token: Tensor, key: Tensor) -> Tensor:
        behind = token + (self.kv_len - self.q_len) - key
        visible = behind >= 0 if self.mask == "causal" else key >= 0
        return visible & (behind.abs() < self.window) if self.window else visible

    def cap(self, score: Tensor) -> Tensor:
        if not self.softcap:
            return score
        return self.softcap * torch.tanh(score / self.softcap)

    @property
    def is_masked(self) -> bool:
        return self.window > 0 or (self.mask == "causal" and self.q_len > 1)

    @property
    def suits_sdpa(self) -> bool:
        # Its causal mask starts at the top left, and Attune's at the bottom right.
        is_aligned = not self.is_masked or self.q_len == self.kv_len
        return is_aligned and not self.window and not self.softcap


def read_workloads(path: Path) -> list[Workload]:
    workloads = []
    for entry in json.loads(path.read_bytes())["workloads"]:
        uneven = isinstance(entry["q_len"], list) or isinstance(entry["kv_len"], list)
        if uneven or any(
            entry[key] for key in ("prefix", "sinks", "alibi", "page_size")
        ):
            print(f"{entry['name']}: has no equal among these peers")
        else:
            workloads.append(
                Workload(**{f.name: entry[f.name] for f in fields(Workload)})
            )
    return workloads


def sdpa(
    backend: SDPBackend, w: Workload, q: Tensor, k: Tensor, v: Tensor
) -> list[Call]:
    def attend(queries: Tensor) -> Tensor:
        with sdpa_kernel(backend):
            out = scaled_dot_product_attention(
                queries,
                k,
                v,
                is_causal=w.is_masked,
                scale=w.scale,
                enable_gqa=queries.shape[1] != w.kv_heads,
            )
        return out.reshape(w.batch, w.heads, w.q_len, w.v_dim)

    if not w.suits_sdpa:
        return []
    if w.is_masked or w.heads == w.kv_heads:
        return [partial(attend, q)]
    # With no mask, a group's heads can also pass as more queries of one head.
    folded = q.view(w.batch, w.kv_heads, -1, w.head_dim)
    return [partial(attend, q), partial(attend, folded)]


def flex(w: Workload, q: Tensor, k: Tensor, v: Tensor) -> list[Call]:
    if w.suits_sdpa:
        return []  # It takes seconds to compile, and is for what the others lack.
    torch.compiler.reset()  # Past a few shapes it would stop compiling.
    mask = None
    if w.is_masked:
        mask = create_block_mask(
            lambda _b, _h, token, key: w.is_visible(token, key),
            None,
            None,
            w.q_len,
            w.kv_len,
            device=q.device,
        )
    cap = (lambda score, *_: w.cap(score)) if w.softcap else None
    compiled = torch.compile(flex_attention, dynamic=False)
    return [partial(compiled, q, k, v, cap, mask, scale=w.scale, enable_gqa=True)]


class BridgeCall(ctypes.Structure):
    """The Call of attune_bridge.cu."""

    _fields_ = (
        ("sizes", ctypes.c_int * 9),
        ("softcap", ctypes.c_float),
        ("scale", ctypes.c_float),
        ("arrays", ctypes.c_void_p * 8),
        ("workspace_bytes", ctypes.c_size_t),
        ("stream", ctypes.c_void_p),
        ("device", ctypes.c_char_p),
    )


def attune(
    bridge: ctypes.CDLL, appends: bool, w: Workload, q: Tensor, k: Tensor, v: Tensor
) -> list[Call]:
    bridge.attend.restype = ctypes.c_char_p
    out = q.new_empty(w.batch, w.heads, w.q_len, w.v_dim)
    new = [rows[:, :, -w.q_len :].clone().contiguous() for rows in (k, v)]
    kv_lens = q.new_full([w.batch], w.kv_len, dtype=torch.int32)
    workspace = q.new_empty(WORKSPACE_BYTES, dtype=torch.uint8)
    shape = (w.batch, w.heads, w.kv_heads, w.head_dim, w.v_dim, w.q_len, w.kv_len)

    def attend() -> Tensor:
        arrays = [q, k, v, out, *(new if appends else (None, None)), kv_lens, workspace]
        call = BridgeCall(
            (*shape, w.mask == "causal", w.window),
            w.softcap,
            w.scale,
            tuple(None if array is None else array.data_ptr() for array in arrays),
            WORKSPACE_BYTES,
            torch.cuda.current_stream().cuda_stream,
            torch.cuda.get_device_name().encode(),
        )
        if error := bridge.attend(ctypes.byref(call)):
            raise RuntimeError(error.decode())
        return out

    return [attend]


# Returns its ways to do a workload.
Contender = Callable[[Workload, Tensor, Tensor, Tensor], list[Call]]
PEERS: dict[str, Contender] = {
    "FlashAttention-2": partial(sdpa, SDPBackend.FLASH_ATTENTION),
    "cuDNN": partial(sdpa, SDPBackend.CUDNN_ATTENTION),
    "FlexAttention": flex,
}


def error_of(out: Tensor, w: Workload, q: Tensor, k: Tensor, v: Tensor) -> float:
    """Over some rows of the last head, to show that a peer does the same work."""
    tokens = torch.linspace(0, w.q_len - 1, 16, device=q.device).long()
    keys = torch.arange(w.kv_len, device=q.device)
    scores = w.cap(w.scale * q[-1, -1, tokens].double() @ k[-1, -1].double().T)
    scores = scores.masked_fill(~w.is_visible(tokens[:, None], keys), -torch.inf)
    want = scores.softmax(-1) @ v[-1, -1].double()
    return float((out[-1, -1, tokens] - want).norm() / want.norm())


def cpu_sampler(call: Call) -> Callable[[], float]:
    def milliseconds() -> float:
        start = time.perf_counter()
        call()
        return 1000 * (time.perf_counter() - start)

    return milliseconds


@cache
def l2_ballast() -> Tensor:
    return torch.ones(64 << 20, device="cuda")


def gpu_sampler(call: Call) -> Callable[[], float]:
    ballast = l2_ballast()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        call()
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def milliseconds() -> float:
        ballast.sum()
        start.record()
        graph.replay()
        stop.record()
        stop.synchronize()
        return float(start.elapsed_time(stop))

    return milliseconds


def measure(
    contenders: dict[str, Contender], w: Workload, device: str
) -> dict[str, float]:
    """The milliseconds of each one's best way. Prints why a way has failed."""
    normal = partial(torch.randn, dtype=torch.bfloat16, device=device)
    q = normal(w.batch, w.heads, w.q_len, w.head_dim)
    k = normal(w.batch, w.kv_heads, w.kv_len, w.head_dim)
    v = normal(w.batch, w.kv_heads, w.kv_len, w.v_dim)
    sampler = cpu_sampler if device == "cpu" else gpu_sampler
    ways = []
    for name, contender in contenders.items():
        for call in contender(w, q, k, v):
            try:
                error = error_of(call(), w, q, k, v)
                if not error <= BF16_BOUND:
                    raise RuntimeError(f"wrong, with an error of {error:.1e}")
                # The call keeps alive the arrays that its graph uses.
                ways.append((name, sampler(call), call))
            except RuntimeError as failure:
                print(f"{w.name}: {name} failed:", str(failure).partition("\n")[0])
    rounds = [[sample() for _, sample, _ in ways] for _ in range(SAMPLES)]
    best: dict[str, float] = {}
    for i, (name, _, _) in enumerate(ways):
        median = statistics.median(samples[i] for samples in rounds)
        best[name] = min(median, best.get(name, median))
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", type=Path, help="the output of attune list --json")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--attune", type=Path, help="attune_bridge.cu, compiled")
    parser.add_argument("-o", type=Path, help="append the peers' times as JSON Lines")
    arguments = parser.parse_args()
    contenders = dict(PEERS)
    if arguments.attune:
        bridge = ctypes.CDLL(str(arguments.attune.resolve()))
        contenders["Attune"] = partial(attune, bridge, False)
        contenders["Attune with append"] = partial(attune, bridge, True)
    device = torch.cuda.get_device_name() if arguments.device == "cuda" else "cpu"
    print(
        f"{device}, PyTorch {torch.__version__}, cuDNN", torch.backends.cudnn.version()
    )
    torch.manual_seed(1)
    for w in read_workloads(arguments.workloads):
        for name, time_ms in measure(contenders, w, arguments.device).items():
            print(f"{w.name:28} {name:20} {time_ms:.4f} ms", flush=True)
            if arguments.o and name in PEERS:
                record = {"device": device, "workload": w.name, "kv_dtype": "bf16"}
                with arguments.o.open("a") as file:
                    print(
                        json.dumps(record | {"peer": name, "time_ms": time_ms}),
                        file=file,
                    )


if __name__ == "__main__":
    main()
