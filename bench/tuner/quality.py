"""Head-to-head measurements for docs/tuner-figures.md and docs/performance.md.

Run it on an idle machine, after `./run bench --help` has made the build.
"""

import argparse
import json
import multiprocessing
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
UNSEEN = ROOT / "bench" / "unseen_shapes.txt"
WORKLOADS = [
    "name=decode,heads=32,kv_heads=8,head_dim=128,kv_len=4k",
    "name=verify,heads=28,kv_heads=4,head_dim=128,q_len=3,kv_len=1k",
    "name=prefill,heads=8,kv_heads=2,head_dim=64,q_len=384",
]

Json = Any


def output_of(*command: object, given: Json = None) -> Json:
    return json.loads(
        subprocess.run(
            [str(word) for word in command],
            input=json.dumps(given),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            check=True,
        ).stdout
    )


def build(target: str, *options: str) -> Path:
    cmake = str(ROOT / ".env" / "bin" / "cmake")
    for arguments in ([BUILD, *options], ["--build", BUILD, "--target", target]):
        subprocess.run([cmake, *map(str, arguments)], check=True, capture_output=True)
    return BUILD / target


def sweep(*flags: object, dtype: str = "bf16") -> Json:
    """With nothing to reuse. Adds the wall time."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.monotonic()
        common = ["sweep", "--json", "--kv-dtype", dtype, "-o", f"{folder}/r.jsonl"]
        summary = output_of(BUILD / "attune", *common, *flags)
        return summary | {"wall": time.monotonic() - start}


def ratios(winners: list[Json]) -> list[float]:
    """Their times over that of the first, taken in turn."""
    keys = ("workload", "kv_dtype", "family", "config")
    rivals = [{key: (winners[0] | winner)[key] for key in keys} for winner in winners]
    distinct = [rival for i, rival in enumerate(rivals) if rival not in rivals[:i]]
    if len(distinct) == 1:
        return [1.0] * len(rivals)
    measured = output_of(BUILD / "attune_head_to_head", given=distinct)
    return [measured[distinct.index(rival)] for rival in rivals]


def percents(losses: list[float]) -> str:
    return " ".join(f"{100 * (loss - 1):+.1f}%" for loss in losses)


def take_a_core_in_bursts() -> None:
    draw = random.Random(1)
    while True:
        end = time.monotonic() + draw.uniform(0.02, 0.5)
        while time.monotonic() < end:
            pass
        time.sleep(draw.uniform(0.02, 1))


def search_and_noise() -> None:
    best = []
    for spec in WORKLOADS:
        whole = sweep("--workload", spec, "--strategy=exhaustive")
        best.append(whole["winners"][0])
        tenth = ["--workload", spec, "--budget", whole["wall"] / 10]
        short = [sweep(*tenth, "--seed", seed)["winners"][0] for seed in (1, 2, 3)]
        print(
            f"{best[-1]['name']}: {best[-1]['candidates']} candidates in "
            f"{whole['wall']:.0f} s, {best[-1]['default_time_ms'] / best[-1]['time_ms']:.3f} "
            f"times the default; a tenth loses {percents(ratios([best[-1], *short])[1:])}",
            flush=True,
        )
    rival = multiprocessing.Process(target=take_a_core_in_bursts, daemon=True)
    rival.start()
    flags = [word for spec in WORKLOADS for word in ("--workload", spec)]
    noisy = [sweep(*flags, "--seed", seed)["winners"] for seed in range(10)]
    rival.kill()
    for exhaustive, *winners in zip(best, *noisy, strict=True):
        times = ratios([exhaustive, *winners])
        losses = [own / min(times) for own in times[1:]]
        print(f"{exhaustive['name']} in noise loses {percents(losses)}", flush=True)


def budget() -> None:
    for suite, seconds in (("quick", 5), ("quick", 20)):
        summary = sweep("--suite", suite, "--budget", seconds)
        print(
            f"{suite} with {seconds} s took {summary['wall']:.1f} s, "
            f"{summary['kernel_seconds'] / summary['wall']:.0%} of it in kernels",
            flush=True,
        )


def unswept(header: Path) -> None:
    lookup = build("attune_lookup", f"-DATTUNE_BENCH_HEADER={header.resolve()}")
    choices = output_of(lookup, UNSEEN)
    tuned = sweep("--workloads", UNSEEN, "--budget", 3 * len(choices))["winners"]
    losses = [ratios([*pair])[1] for pair in zip(tuned, choices, strict=True)]
    costs = [choice["nanoseconds"] for choice in choices]
    print(
        f"{sum(c['is_default'] for c in choices)} of {len(choices)} get the default\n"
        f"losses: {percents(losses)}\n"
        f"median and worst: {percents([statistics.median(losses), max(losses)])}\n"
        f"look-up: {statistics.median(costs):.0f} ns, at most {max(costs):.0f} ns"
    )


def features() -> None:
    extras = ["cache=ring", "page_size=16", "page_size=256", "cache=plain"]
    extras += ["softcap=50", "softcap=2", "alibi=1", "sinks=1"]
    print(*extras)
    for shape in (
        "heads=32,kv_heads=8,head_dim=128,kv_len=8k,window=4k",
        "heads=32,kv_heads=8,head_dim=64,q_len=128,kv_len=2k,window=1k",
    ):
        for dtype in ("f32", "bf16", "int8"):
            base = sweep("--workload", shape, "--budget=3", dtype=dtype)["winners"]
            others = [
                {"workload": f"{shape},{extra}"}
                for extra in extras
                if (extra, dtype) != ("cache=plain", "int8")
            ]
            print(shape, dtype, percents(ratios(base + others)[1:]), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(dest="part", required=True)
    parts.add_parser("search", help="short and noisy sweeps against exhaustive ones")
    parts.add_parser("budget", help="the time taken, and the kernels' share")
    parts.add_parser("unswept", help="a header on other shapes").add_argument(
        "header", type=Path
    )
    parts.add_parser("features", help="what caches and modifiers cost")
    arguments = parser.parse_args()
    build("attune")
    build("attune_head_to_head")
    if arguments.part == "search":
        search_and_noise()
    elif arguments.part == "budget":
        budget()
    elif arguments.part == "features":
        features()
    else:
        unswept(arguments.header)


if __name__ == "__main__":
    main()
