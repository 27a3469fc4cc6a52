"""Times the layers of a results file in turn with the same layers in PyTorch.

Run it with `./run layer-peers time RESULTS`. Attune's side is the tuner's own
trial, through the worker of `compare`. PyTorch is spared the soft cap.
"""

import itertools
import json
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

ROUNDS = 15
COLD_BYTES = 512 << 20
SUPPORTED = "op model_dim heads kv_heads head_dim q_len kv_len softcap scale rope_base"

Sample = Callable[[], float]


class Worker:
    """It is stopped between requests, as its threads spin."""

    def __init__(self, program: str) -> None:
        self.process = subprocess.Popen(
            [program, "worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._answer()

    def _answer(self) -> list[str]:
        assert self.process.stdout
        lines = self.process.stdout
        line: str = next(line for line in lines if line.startswith("@attune"))
        return line.rstrip("\n").split("\t")[1:]

    def ask(self, *words: str) -> list[str]:
        self.process.send_signal(signal.SIGCONT)
        print(*words, sep="\t", file=self.process.stdin, flush=True)
        outcome, *rest = self._answer()
        self.process.send_signal(signal.SIGSTOP)
        if outcome != "ok":
            raise SystemExit(f"{outcome}: {' '.join(rest)}")
        return rest

    def sample(self) -> float:
        return float(self.ask("time")[0]) / 1000


class TorchLayer:
    """One stacked projection, RoPE from a table, and a cache of its own."""

    def __init__(self, spec: dict[str, str], dtype: Any) -> None:
        keys = "model_dim", "heads", "kv_heads", "head_dim", "q_len", "kv_len"
        width, heads, kv_heads, dim, q_len, kv_len = (int(spec[key]) for key in keys)
        self.heads, self.kv_heads, self.dim = heads, kv_heads, dim

        def draw(*shape: int) -> Any:
            return torch.randn(shape).to(dtype)

        self.x = draw(q_len, width)
        self.qkv = draw((heads + 2 * kv_heads) * dim, width) / width**0.5
        self.out = draw(width, heads * dim) / (heads * dim) ** 0.5
        self.k, self.v = draw(1, kv_heads, kv_len, dim), draw(1, kv_heads, kv_len, dim)
        speeds = float(spec.get("rope_base", 1e4)) ** -torch.arange(0, 1, 2 / dim)
        angles = torch.outer(torch.arange(kv_len - q_len, kv_len), speeds)
        self.cos = torch.cat([angles.cos(), angles.cos()], -1).to(dtype)
        self.sin = torch.cat([-angles.sin(), angles.sin()], -1).to(dtype)

    def bytes(self) -> int:
        return int(self.qkv.nbytes + self.out.nbytes + self.k.nbytes + self.v.nbytes)

    def __call__(self) -> Any:
        tokens, turning = len(self.x), self.heads + self.kv_heads
        heads = functional.linear(self.x, self.qkv).view(tokens, -1, self.dim)
        qk, v = heads.transpose(0, 1).split([turning, self.kv_heads])
        qk = torch.addcmul(qk * self.cos, qk.roll(self.dim // 2, -1), self.sin)
        q, k = qk.split([self.heads, self.kv_heads])
        self.k[0, :, -tokens:], self.v[0, :, -tokens:] = k, v
        if tokens == 1:
            # As the rows of one head, a group reads its keys once.
            q = q.view(self.kv_heads, -1, self.dim)
        out = functional.scaled_dot_product_attention(
            q[None], self.k, self.v, is_causal=tokens > 1, enable_gqa=tokens > 1
        )
        out = out.reshape(self.heads, tokens, self.dim).transpose(0, 1)
        return functional.linear(out.reshape(tokens, -1), self.out)


def torch_sampler(spec: dict[str, str], dtype: Any) -> Sample:
    copies = [TorchLayer(spec, dtype)]
    while len(copies) * copies[0].bytes() < COLD_BYTES:
        copies.append(TorchLayer(spec, dtype))
    layers = itertools.cycle(copies)

    def sample() -> float:
        next(layers)()  # Wakes its threads.
        start = time.perf_counter()
        next(layers)()
        seconds = time.perf_counter() - start
        time.sleep(0.05)  # Until they sleep again.
        return seconds

    return sample


def race(worker: Worker, winner: dict[str, Any]) -> str:
    spec = dict(field.split("=") for field in winner["workload"].split(","))
    dtype = winner["kv_dtype"]
    if (
        set(spec) - set(SUPPORTED.split())
        or spec["q_len"] not in ("1", spec["kv_len"])
        or dtype not in ("f32", "bf16")
    ):
        return "skipped; only a plain prefill or decode in f32 or bf16 has a peer"
    config = (f"{axis}={value}" for axis, value in winner["config"].items())
    worker.ask("load", winner["workload"], dtype, winner["family"], *config)
    worker.ask("check")
    # Without bf16 instructions, PyTorch is faster in f32.
    dtypes = [torch.float32] + [torch.bfloat16] * (dtype == "bf16")
    rivals = [worker.sample, *(torch_sampler(spec, each) for each in dtypes)]
    rounds = [[sample() for sample in rivals] for _ in range(ROUNDS)]
    own, *peers = zip(*rounds, strict=True)
    peer = min(peers, key=statistics.median)
    ratio = statistics.median(b / a for a, b in zip(own, peer, strict=True))
    return (
        f"Attune {1000 * statistics.median(own):.3f} ms, "
        f"PyTorch {1000 * statistics.median(peer):.3f} ms, {ratio:.2f}x"
    )


def main() -> None:
    if len(sys.argv) != 3:
        raise SystemExit("name one results file")
    records = map(json.loads, Path(sys.argv[2]).read_text().splitlines())
    winners = {
        (record["name"], record["kv_dtype"]): record
        for record in records
        if record["type"] == "winner" and record["family"] == "layer"
    }
    if not winners:
        raise SystemExit("it holds no winner of op=layer")
    torch.set_grad_enabled(False)
    worker = Worker(sys.argv[1])
    try:
        machine = worker.ask("describe")[0]  # Such as "Chip, 8 threads".
        torch.set_num_threads(int(machine.split()[-2]))
        print(f"{machine}, PyTorch {torch.__version__}")
        for (name, dtype), winner in winners.items():
            print(f"{name} {dtype}: {race(worker, winner)}", flush=True)
    finally:
        worker.process.kill()


if __name__ == "__main__":
    main()
