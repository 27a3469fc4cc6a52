"""Runs the commands that the README and the docs show, on a copy of results/.

Sweeps are cut to a second and one dtype. The test of each command has the rest.
"""

import re
import shutil
import struct
import subprocess
import unittest

from made_up import ROOT, InFolder

# What cannot run here, and why. Attune's flags in these are still looked up.
NOT_RUN = {
    r"--backend cuda": "needs a GPU, or minutes of compiling",
    r"\./run (test|bench|ops-bench|peers|layer-peers|bundle|tile-toolkit)": "builds",
    r"compare (main|v0\.1|old/tuner)|git bisect|/tmp/attune": "needs other builds",
    r"cmake |cpack |export PATH|build-own/": "install_test.sh builds the examples",
    r"python3 |--case layers|sbatch |gunzip ": "needs another program",
    r"--suite (scoreboard|layer)|unseen_shapes": "a measurement of minutes",
    r"--check": "the recorded sweeps may be stale",
}
RUN = """#!/usr/bin/env bash
words=()
while (($#)); do
  case ${words[0]:-}$1 in
    sweep--budget | sweep--kv-dtype | replay--runs) shift ;;
    *) words+=("$1") ;;
  esac
  shift
done
case ${words[0]} in
  sweep) words+=(--budget 1 --kv-dtype bf16) ;;
  replay) words+=(--runs 1) ;;
esac
exec "$ATTUNE" "${words[@]}"
"""


def commands():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL):
            for line in block.replace("\\\n", " ").splitlines():
                yield page.name, line


def npy(*values):
    shape = f"(1, 1, 1, {len(values)})"
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    data = struct.pack(f"<{len(values)}f", *values)
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + data


class Docs(InFolder):
    def provide_what_they_name(self):
        folder = self.folder
        (folder / "run").write_text(RUN)
        (folder / "run").chmod(0o755)
        shutil.copytree(ROOT / "results", folder / "results")
        recorded = min(ROOT.glob("results/*/quick.jsonl"))
        (folder / "shards").mkdir()
        for name in "old.jsonl", "new.jsonl", "shards/1.jsonl":
            shutil.copy(recorded, folder / name)
        shutil.copy(ROOT / "results/nvidia-h200/scoreboard.jsonl", folder / "gpu.jsonl")
        one_job = "--name=llama3-8b-decode-4k", "--kv-dtype=f32"
        space = "convolution-A100.t4.json"
        self.attune("export", "new.jsonl", "--format=t4", *one_job, "-o", space)
        config = {"model_type": "llama", "hidden_size": 128, "num_attention_heads": 2}
        self.write("my-model/config.json", config)
        # With one key, the output is that key's value.
        for case in "my-cases", "my-layers":
            self.write(f"{case}/case.json", {"mask": "none", "atol": 1e-5, "rtol": 0})
            for name in "q", "k", "v", "out":
                (folder / case / f"{name}.npy").write_bytes(npy(*[0.5, 1] * 16))

    def assert_flags_exist(self, line):
        for command, rest in re.findall(
            r"(?:run|attune) (sweep|compare|export)(.*)", line
        ):
            manual = self.attune(command, "--help")[0]
            for flag in re.findall(r" (--[a-z-]+)", re.sub(r"'.*?'|#.*", "", rest)):
                self.assertRegex(manual, flag + r"\b")

    def test_their_commands_work(self):
        self.provide_what_they_name()
        used = set()
        for page, line in commands():
            with self.subTest(page=page, line=line):
                if patterns := {each for each in NOT_RUN if re.search(each, line)}:
                    used |= patterns
                    self.assert_flags_exist(line)
                    continue
                done = subprocess.run(
                    ["bash", "-c", line],
                    cwd=self.folder,
                    capture_output=True,
                    check=False,
                )
                self.assertEqual(done.returncode, 0, done.stderr.decode())
        self.assertEqual(used, set(NOT_RUN))

    def test_their_links_lead_somewhere(self):
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
            text = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
            for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
                with self.subTest(page=page.name, path=path, anchor=anchor):
                    target = page.parent / (path or page.name)
                    self.assertTrue(target.exists())
                    if anchor:
                        titles = re.findall(
                            r"^#+ (.*)", target.read_text(), re.MULTILINE
                        )
                        slugs = [
                            re.sub(r"[^\w -]", "", title.lower()) for title in titles
                        ]
                        self.assertIn(
                            anchor.replace("-", " "),
                            [s.replace("-", " ") for s in slugs],
                        )


if __name__ == "__main__":
    unittest.main()
