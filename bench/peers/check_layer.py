"""Checks Attune's layer against transformers' Gemma 2 and Gemma 3 attention.

Run it with `./run layer-peers check`. The modules are taken from small models
with random weights as those run, so masks and RoPE are transformers' own.
"""

import ctypes
import sys
from typing import Any

import torch
import transformers

TOKENS = 90
BOUNDS = {"f32": 2e-5, "bf16": 8e-3}
SHAPE = {
    "vocab_size": 16,
    "hidden_size": 72,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "head_dim": 40,
    "query_pre_attn_scalar": 56,
    "sliding_window": 13,
    "layer_types": ["sliding_attention", "full_attention"],
    "attn_implementation": "eager",  # The others leave out the soft cap.
}
ROPES: dict[str, dict[str, Any]] = {
    "sliding_attention": {"rope_type": "default", "rope_theta": 1e4},
    "full_attention": {"rope_type": "linear", "rope_theta": 1e6, "factor": 8.0},
}
COUNTS = "tokens chunk model_dim heads kv_heads head_dim window is_bf16"


class Arguments(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in COUNTS.split()),
        *((name, ctypes.c_double) for name in ("scale", "cap", "base", "scaling")),
        *((name, ctypes.c_void_p) for name in ("qkv", "out", "q_norm", "k_norm", "x")),
    )


def observe(model: Any) -> list[tuple[Any, Any, Any]]:
    """Each attention module, with its input and output on random tokens."""
    for weight in model.parameters():
        weight.normal_(std=0.2 if weight.dim() == 1 else weight.shape[1] ** -0.5)
    seen = []
    for layer in model.layers:
        layer.self_attn.register_forward_hook(
            lambda module, _, given, result: seen.append(
                (module, given["hidden_states"][0], result[0][0])
            ),
            with_kwargs=True,
        )
    model(inputs_embeds=torch.randn(1, TOKENS, model.config.hidden_size))
    return seen


def attend(bridge: Any, module: Any, x: Any, chunk: int, dtype: str) -> Any:
    config = module.config
    kind = config.layer_types[module.layer_idx]
    is_gemma3 = hasattr(module, "q_norm")
    rope = ROPES[kind if is_gemma3 else "sliding_attention"]
    qkv = torch.cat([module.q_proj.weight, module.k_proj.weight, module.v_proj.weight])
    out = x.clone()
    arguments = Arguments(
        tokens=TOKENS,
        chunk=chunk,
        model_dim=config.hidden_size,
        heads=config.num_attention_heads,
        kv_heads=config.num_key_value_heads,
        head_dim=config.head_dim,
        window=config.sliding_window if kind == "sliding_attention" else 0,
        is_bf16=dtype == "bf16",
        scale=config.query_pre_attn_scalar**-0.5,
        cap=config.attn_logit_softcapping or 0,
        base=rope["rope_theta"],
        scaling=rope.get("factor", 1),
        qkv=qkv.data_ptr(),
        out=module.o_proj.weight.data_ptr(),
        q_norm=module.q_norm.weight.data_ptr() if is_gemma3 else None,
        k_norm=module.k_norm.weight.data_ptr() if is_gemma3 else None,
        x=out.data_ptr(),
    )
    if (message := bridge.RunLayer(ctypes.byref(arguments))) != b"ok":
        raise SystemExit(message.decode())
    return out


def main() -> int:
    bridge = ctypes.CDLL(sys.argv[1])
    bridge.RunLayer.restype = ctypes.c_char_p
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    # A cap this low changes most scores.
    gemma2 = transformers.Gemma2Config(**SHAPE, attn_logit_softcapping=2.0)
    gemma3 = transformers.Gemma3TextConfig(**SHAPE, rope_parameters=ROPES)
    print(f"transformers {transformers.__version__}")
    failures = 0
    for model in transformers.Gemma2Model(gemma2), transformers.Gemma3TextModel(gemma3):
        for module, x, want in observe(model.eval()):
            kind = model.config.layer_types[module.layer_idx]
            for dtype, bound in BOUNDS.items():
                errors = [
                    (attend(bridge, module, x, chunk, dtype) - want).norm()
                    / want.norm()
                    for chunk in (TOKENS, 7, 1)
                ]
                passes = all(error <= bound for error in errors)
                failures += not passes
                print(
                    f"{type(module).__name__} {kind} {dtype}: error {max(errors):.1e}",
                    "ok" if passes else f"PAST {bound}",
                )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
