"""How often `compare` cries wolf, and how often it catches a 5% slowdown.

Run it on an otherwise idle machine, after `./run info` has made the build. It
supplies the noise itself. Revisions are made from HEAD, in a clone under build/.
"""

import argparse
import collections
import json
import multiprocessing
import shutil
import subprocess
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from quality import BUILD, ROOT, take_a_core_in_bursts

FOLDER = BUILD / "alarms"
CLONE = FOLDER / "clone"
CACHE = FOLDER / "cache"

# The plant: after its work, the bf16 kernel stays busy for a twentieth longer.
KERNEL = Path("kernels/cpu/attention.cc")
CALL = "return cpu::Run("
SLOW_CALL = """struct Linger {
    using Clock = std::chrono::steady_clock;
    ~Linger() {
      const auto end = Clock::now() + (Clock::now() - start) / 20;
      while (is_planted && Clock::now() < end) {}
    }
    bool is_planted;
    Clock::time_point start = Clock::now();
  } linger{problem.kv_dtype == DType::kBF16};
  return cpu::Run("""


def git(*words: object) -> str:
    author = ["-c", "user.name=alarms", "-c", "user.email=alarms@example.com"]
    command = ["git", "-C", str(CLONE), *author, *map(str, words)]
    return subprocess.check_output(command, text=True).strip()


def attune(*words: object) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        [BUILD / "attune", *map(str, words), "--json"],
        cwd=CLONE,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode not in (0, 1):
        raise SystemExit(done.stderr)
    return done


def make_revisions() -> dict[str, str]:
    """HEAD, a commit that changes nothing, and one with the plant."""
    shutil.rmtree(CLONE, ignore_errors=True)
    CLONE.mkdir(parents=True)
    git("clone", "--quiet", ROOT, ".")
    (CLONE / ".env").symlink_to(ROOT / ".env")
    revisions = {"base": git("rev-parse", "HEAD")}
    git("commit", "--quiet", "--allow-empty", "--message=Change nothing")
    revisions["same"] = git("rev-parse", "HEAD")
    source = (CLONE / KERNEL).read_text()
    if CALL not in source:
        raise SystemExit(f"{KERNEL} has no `{CALL}` to plant a slowdown at")
    slow = "#include <chrono>\n" + source.replace(CALL, SLOW_CALL, 1)
    (CLONE / KERNEL).write_text(slow)
    git("commit", "--quiet", "--all", "--message=Plant a slowdown")
    return revisions | {"planted": git("rev-parse", "HEAD")}


def build(old: str, new: str) -> None:
    tiny = ["--workload=heads=1,head_dim=16,q_len=16", "--kv-dtype=f32"]
    short = ["--budget=0.1", "--sweep-budget=0.1"]
    attune("compare", old, new, f"--cache-dir={CACHE}", *tiny, *short)


def sweeps(runs: int, flags: list[str]) -> Iterator[list[object]]:
    """Each is compared with the one before it."""
    files = [FOLDER / f"sweep-{run}.jsonl" for run in range(runs + 1)]
    for run, file in enumerate(files):
        file.unlink(missing_ok=True)
        attune("sweep", "-o", file, *flags)
        if run > 0:
            yield [files[run - 1], file]


def rematches(
    old: str, new: str, runs: int, flags: list[str]
) -> Iterator[list[object]]:
    # The first pays for tuning the old side, and the rest find that cached.
    shutil.rmtree(CACHE / "sweeps", ignore_errors=True)
    for _ in range(runs):
        yield [old, new, f"--cache-dir={CACHE}", *flags]


def tally(part: str, comparisons: Iterable[list[object]]) -> None:
    """Only a bf16 workload that is found slower counts as catching the plant."""
    seconds, counted = [], 0
    for words in comparisons:
        start = time.monotonic()
        done = attune("compare", *words)
        seconds.append(time.monotonic() - start)
        rows = json.loads(done.stdout)["workloads"]
        verdicts = collections.Counter(
            " ".join(filter(None, (row["kv_dtype"], row["verdict"], row["cause"])))
            for row in rows
        )
        caught = any(verdict.startswith("bf16 slower") for verdict in verdicts)
        counted += caught if part == "planted" else done.returncode
        print(f"  exit {done.returncode}, {seconds[-1]:.0f} s: {dict(verdicts)}")
    print(
        f"{part}: {counted} of {len(seconds)} "
        f"{'caught' if part == 'planted' else 'raised a false alarm'}, "
        f"in {min(seconds):.0f} to {max(seconds):.0f} s each",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other flags go to `sweep` or `compare`."
    )
    parser.add_argument("parts", nargs="+", choices=["files", "same", "planted"])
    parser.add_argument("--runs", type=int, default=20)
    arguments, flags = parser.parse_known_args()
    revisions = make_revisions()
    for part in arguments.parts:
        if part == "files":
            comparisons = sweeps(arguments.runs, flags)
        else:
            sides = revisions["base"], revisions[part]
            build(*sides)
            comparisons = rematches(*sides, arguments.runs, flags)
        neighbour = multiprocessing.Process(target=take_a_core_in_bursts, daemon=True)
        neighbour.start()
        tally(part, comparisons)
        neighbour.kill()


if __name__ == "__main__":
    main()
