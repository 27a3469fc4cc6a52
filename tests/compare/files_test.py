"""`compare` on results files."""

import html
import json
import math
import random
import re
import unittest
from typing import Any

from made_up import AWKWARD_NAMES, DECODE, ROOT, InFolder, Record, Sweep, awkward_sweep


def steady(ms: float) -> list[float]:
    return [ms * (1 + step / 5000) for step in range(-10, 11)]


def one(ms: float, sweep: Sweep | None = None, **changes: Any) -> Sweep:
    usual = {"samples_ms": steady(ms), "floor_samples_ms": [0.5] * 4}
    return (sweep or Sweep()).job("decode").winner(ms, **usual | changes)


class FilesTest(InFolder):
    def rows(self, old: Sweep, new: Sweep, *flags: str, status: int = 0) -> Any:
        files = self.write("old.jsonl", old), self.write("new.jsonl", new)
        out, _ = self.attune("compare", *files, "--json", *flags, status=status)
        return json.loads(out)["workloads"]

    def verdict(self, old: Sweep, new: Sweep, *flags: str, status: int = 0) -> str:
        [row] = self.rows(old, new, *flags, status=status)
        return str(row["verdict"])

    def test_verdicts(self) -> None:
        [row] = self.rows(one(2), one(2.2), status=1)
        self.assertEqual(row["verdict"], "slower")
        self.assertEqual((row["old"]["time_ms"], row["new"]["time_ms"]), (2, 2.2))
        self.assertAlmostEqual(row["change"], 0.1)
        self.assertTrue(0.08 < row["interval"][0] < 0.1 < row["interval"][1] < 0.12)
        self.assertEqual(self.verdict(one(2), one(1.8)), "faster")
        self.assertEqual(self.verdict(one(2), one(2.01)), "same")
        self.assertEqual(self.verdict(one(2), one(2.06)), "unclear")
        self.verdict(one(2), one(2.06), "--fail-on-unclear", status=1)
        for threshold in ("15", "15%"):
            flag = f"--threshold={threshold}"
            self.assertEqual(self.verdict(one(2), one(2.2), flag), "same")

    def test_drift_makes_a_change_unclear_but_hides_no_greater_one(self) -> None:
        signs: list[Record] = [
            {"reference_samples_ms": [1.1] * 3},
            {"floor_samples_ms": [0.55] * 4},
        ]
        for sign in signs:
            [row] = self.rows(one(2), one(2.2, **sign))
            self.assertEqual(row["verdict"], "unclear")
            self.assertIn("drifted", row["note"])
            self.assertEqual(self.verdict(one(2.2, **sign), one(2)), "unclear")
            self.assertEqual(self.verdict(one(2), one(3, **sign), status=1), "slower")
            # The machine got faster and the kernel did not.
            self.assertEqual(self.verdict(one(2, **sign), one(2.001)), "unclear")

    def test_a_kernel_may_feel_more_drift_than_the_reference_loop(self) -> None:
        busy = one(2.5, reference_samples_ms=[1.1] * 3)
        self.assertEqual(self.verdict(one(2), busy), "unclear")
        self.verdict(one(2), one(2.5, floor_samples_ms=[0.55] * 4), status=1)

    def test_a_median_of_disturbed_samples_proves_nothing(self) -> None:
        samples = [2.0] + steady(3)
        self.verdict(one(2), one(3, samples_ms=samples), status=1)
        busy = one(3, samples_ms=samples, disturbed_samples=20)
        self.assertEqual(self.verdict(one(2), busy), "unclear")
        # A rival's sample, which is 2 ms, shows what the machine can do.
        busy = Sweep().job("decode").trial(1, {"tile": 2})
        busy.winner(3, samples_ms=steady(3), disturbed_samples=20)
        self.assertEqual(self.verdict(one(2), busy), "unclear")

    def test_a_sweep_that_missed_the_winner_is_no_regression(self) -> None:
        def swept(ms: float, tile: int, default: float = 3, **changes: Any) -> Sweep:
            return one(
                ms, config={"tile": tile}, default_samples_ms=steady(default), **changes
            )

        old = swept(2, 1)
        [row] = self.rows(old, swept(2.4, 2))
        self.assertEqual(row["verdict"], "unclear")
        self.assertIn("different winners", row["note"])
        self.assertEqual(self.verdict(swept(2.4, 2), old), "unclear")
        for new in (
            swept(2.4, 1),
            swept(2.4, 2, default=3.6),
            swept(2.4, 2, candidates=9),  # It tried the old winner too.
            swept(2.4, 2, space_size=8),  # That may be gone.
        ):
            self.assertEqual(self.verdict(old, new, status=1), "slower")

    def test_too_little_to_go_on(self) -> None:
        for samples in ([], [4], [0, 4, 4], [1, 4, 9]):
            new = one(4, samples_ms=samples)
            self.assertEqual(self.verdict(one(2), new), "unclear")
        self.assertEqual(self.verdict(one(2), one(4, Sweep(method="v2"))), "unclear")

    def test_intervals_widen_with_the_number_of_workloads(self) -> None:
        def lowest(count: int) -> float:
            sides = Sweep(), Sweep()
            for number in range(count):
                for sweep, ms in zip(sides, (2, 2.01), strict=True):
                    sweep.job(str(number), DECODE + str(number))
                    sweep.winner(ms, samples_ms=steady(ms))
            return float(self.rows(*sides)[0]["interval"][0])

        self.assertLess(lowest(50), lowest(1))

    def test_noise_alone_raises_no_alarm(self) -> None:
        draw = random.Random(1)
        sides = Sweep(), Sweep()
        for number in range(300):
            for sweep in sides:
                pace, count = draw.uniform(1, 1.3), draw.randint(3, 31)
                samples, references = (
                    sorted(pace * math.exp(draw.gauss(0, 0.03)) for _ in range(count))
                    for _ in range(2)
                )
                sweep.job(str(number), DECODE + str(number)).winner(
                    samples[count // 2],
                    samples_ms=samples,
                    reference_samples_ms=references,
                )
        verdicts = {row["verdict"] for row in self.rows(*sides)}
        self.assertLessEqual(verdicts, {"same", "unclear"})

    def test_accuracy(self) -> None:
        for old, new, fails in (
            (1e-3, 1.3e-3, False),
            (1e-3, 3e-3, True),
            (1e-3, None, True),
            (7e-3, 9e-3, True),  # Past bf16's bound.
            (1e-6, 1e-5, False),  # Nowhere near it.
        ):
            sides = one(2, error=old), one(1, error=new)
            [row] = self.rows(*sides, status=int(fails))
            self.assertEqual((row["verdict"], row["less_accurate"]), ("faster", fails))

    def test_workloads_are_matched_by_shape_and_dtype(self) -> None:
        old = one(2).job("gone", DECODE + "0").winner(1)
        new = Sweep().job("renamed").winner(2.001).job("new", dtype="f32").winner(1)
        rows = self.rows(old, new, status=1)
        self.assertEqual(
            [(row["name"], row["verdict"], row["fails"]) for row in rows],
            [
                ("renamed", "same", False),
                ("gone", "vanished", True),
                ("new", "added", False),
            ],
        )
        self.assertEqual(self.verdict(old, new, "--name=gone", status=1), "vanished")
        self.assertEqual(self.verdict(old, new, "--kv-dtype=f32"), "added")

    def test_the_latest_sweep_counts(self) -> None:
        first = one(2)
        old = self.write("old.jsonl", first)
        self.attune("compare", old, self.write("a.jsonl", first, one(3)), status=1)
        self.attune("compare", old, self.write("b.jsonl", one(3), one(2.001)))
        wrong = Sweep(kernel_hash="new").job("decode").failure("NaN", {"tile": 1})
        new = self.write("c.jsonl", first, wrong)
        out, _ = self.attune("compare", old, new, status=1)
        self.assertRegex(out, r"broken\n.*no candidate is correct: NaN")

    def test_machines(self) -> None:
        old = self.write("old.jsonl", one(2))
        other = one(4, Sweep(threads=2), reference_samples_ms=[2, 2, 2])
        new = self.write("new.jsonl", other)
        self.assert_refused("Chip against Chip, 2 threads", "compare", old, new)
        self.attune("compare", old, new, "--across-machines", status=1)
        both = self.write("both.jsonl", one(2.001), other)
        out, _ = self.attune("compare", old, both)
        self.assertIn("Only the new side has Chip, 2 threads", out)
        self.assert_refused("nothing in old", "compare", old, both, "--machine=2 thr")

    def test_recorded_results_equal_themselves(self) -> None:
        folder = str(ROOT / "results")
        out, _ = self.attune("compare", folder, folder, "--fail-on-unclear")
        self.assertRegex(out, r"Passed at a threshold of 3%: \d+ same\.")

    def test_names_stay_text(self) -> None:
        names = [*AWKWARD_NAMES, "a|b `c` *d* [e](f) &lt;"]
        sides = awkward_sweep(), awkward_sweep(ms=2)
        for sweep, ms in zip(sides, (1, 2), strict=True):
            sweep.job(names[-1]).winner(ms)
        sides[0].job("\x1b[2J\nx\x9b", dtype="f32").winner(1)
        files = self.write("old.jsonl", sides[0]), self.write("new.jsonl", sides[1])

        page, _ = self.attune("compare", *files, "--format=markdown", status=1)
        self.assertNotRegex(page, r"[<>`\[\]\\_\x1b\x9b]")
        rows = [line.split("|") for line in page.splitlines() if line.startswith("|")]
        self.assertEqual({len(row) for row in rows}, {9})
        shown = [html.unescape(row[1].strip()) for row in rows[2:]]
        self.assertEqual(shown, [*names, "[2J x"])

        table, _ = self.attune("compare", *files, status=1)
        self.assertNotRegex(table, "[\x1b\x9b]")
        for name in names:
            self.assertRegex(table, rf"\n{re.escape(name)} +bf16 +1 +2 +\+100\.0%")

    def test_bad_input(self) -> None:
        file = self.write("a.jsonl", one(2))
        (self.folder / "notes").write_text("hello\n")
        (self.folder / "empty").write_text("")
        for cause, *words in (
            ('"absent" is neither a file nor', file, "absent"),
            ("needs another file", file),
            ("two sides, not 3", file, file, file),
            ("notes:1: this is no Attune results", file, "notes"),
            ("empty holds no results", "empty", file),
            ("--threshold takes", file, file, "--threshold=-1"),
            ("--threshold takes", file, file, "--threshold=nan"),
            ("use --name", file, file, "--suite=quick"),
            ("matches none of: decode", file, file, "--name=x"),
            ("either --json", file, file, "--json", "--format=markdown"),
        ):
            self.assert_refused(cause, "compare", *words)


if __name__ == "__main__":
    unittest.main()
