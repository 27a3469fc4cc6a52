"""Writes a Hugging Face model's attention inputs as case folders, one a layer.

`attune verify FOLDER --kv-dtype f16,bf16,int8` then gives each dtype's error on
real queries, keys and values. The expected outputs are computed in float64.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AttentionInterface, AutoModel, AutoTokenizer


def causal_attention(q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
    group = q.shape[1] // k.shape[1]
    k, v = (x.double().repeat_interleave(group, dim=1) for x in (k, v))
    scores = scale * q.double() @ k.mT
    later = torch.ones(scores.shape[-2:], dtype=torch.bool).triu(1)
    return scores.masked_fill(later, -torch.inf).softmax(-1) @ v


class Recorder:
    """An attention function for transformers that saves each call."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.layers = 0

    def __call__(
        self, _module: Any, q: Tensor, k: Tensor, v: Tensor, *_: Any, **options: Any
    ) -> tuple[Tensor, None]:
        for name in ("sliding_window", "softcap", "s_aux"):
            if options.get(name) is not None:
                raise SystemExit(f"this model's {name} cannot be captured")
        scale = options.get("scaling") or q.shape[-1] ** -0.5
        out = causal_attention(q, k, v, scale)
        case = self.folder / f"layer-{self.layers:02}"
        case.mkdir(parents=True)
        for name, array in {"q": q, "k": k, "v": v, "out": out.float()}.items():
            np.save(case / f"{name}.npy", array.contiguous().numpy())
        settings = {"mask": "causal", "scale": scale, "atol": 2e-4, "rtol": 1e-4}
        (case / "case.json").write_text(json.dumps(settings))
        self.layers += 1
        return out.to(q.dtype).transpose(1, 2), None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a name on the Hugging Face hub, or a folder")
    parser.add_argument("text", type=Path, help="a UTF-8 file for the model to read")
    parser.add_argument("folder", type=Path, help="a new folder for the cases")
    parser.add_argument("--tokens", type=int, default=1024)
    arguments = parser.parse_args()
    if arguments.folder.exists():
        parser.error(f"{arguments.folder} exists")
    recorder = Recorder(arguments.folder)
    AttentionInterface.register("recorder", recorder)
    model = AutoModel.from_pretrained(
        arguments.model, attn_implementation="recorder", dtype=torch.float32
    )
    tokens = AutoTokenizer.from_pretrained(arguments.model)(
        arguments.text.read_text(encoding="utf-8-sig"),
        truncation=True,
        max_length=arguments.tokens,
        return_tensors="pt",
    )["input_ids"]
    with torch.no_grad():
        model(tokens)
    print(f"{recorder.layers} layers of {tokens.shape[1]} tokens")


if __name__ == "__main__":
    main()
