"""Times one attention through Gabbro and PyTorch, as CUDA graphs over the same values."""

import functools
import math
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]
import torch_timing
from attention_lines import Attention
from gabbro_api import Module
from side_by_side import Timed
from torch.nn.attention import SDPBackend, sdpa_kernel  # type: ignore[import-not-found, unused-ignore]
from torch_gemm import Matrix
from torch_timing import DTYPES, TOLERANCES, difference

MAX_SETS = 32
PEER, OTHER = SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION

release = torch_timing.release


def attend(problem: Attention, backend: Any, tensors: list[Any]) -> Any:
    with sdpa_kernel(backend):
        return torch.nn.functional.scaled_dot_product_attention(
            *tensors,
            is_causal=problem.causal,
            scale=problem.scale,
            enable_gqa=problem.num_heads_q != problem.num_heads_kv,
        )


def takes(problem: Attention, backend: Any, tensors: list[Any]) -> bool:
    try:
        attend(problem, backend, tensors)
    except RuntimeError:
        return False
    return True


def measure(problem: Attention, module: Module, rounds: int) -> Timed:
    p, dtype = problem, DTYPES[problem.type]
    shapes = {  # As PyTorch has them, which for K is with -transK.
        "q": (p.batch, p.num_heads_q, p.seq_len_q, p.head_dim_qk),
        "k": (p.batch, p.num_heads_kv, p.seq_len_k, p.head_dim_qk),
        "v": (p.batch, p.num_heads_kv, p.seq_len_k, p.head_dim_v),
        "o": (p.batch, p.num_heads_q, p.seq_len_q, p.head_dim_v),
    }
    size = sum(math.prod(shapes[name]) for name in "qkv") * dtype.itemsize
    sets = min(torch_timing.count_sets(size), MAX_SETS)
    ours = {
        name: Matrix(sets, (b * h, s, d), (name in p.transposed) != (name == "k"), dtype)
        for name, (b, h, s, d) in shapes.items()
    }
    for name in "qkv":
        ours[name].storage.normal_()
    inputs = [[ours[n].sets[i].contiguous().view(shapes[n]) for n in "qkv"] for i in range(sets)]
    backends = [PEER, OTHER] if takes(p, OTHER, inputs[0]) else [PEER]
    # Kept, so that each set writes to memory of its own.
    results: list[list[Any]] = [[None] * sets for _ in backends]

    def run_peer(which: int, i: int) -> None:
        results[which][i] = attend(p, backends[which], inputs[i])

    peers = [functools.partial(run_peer, which) for which in range(len(backends))]
    our_time, their_time, *other = torch_timing.race(
        module, list(ours.values()), ours["o"], peers, rounds
    )
    agree = all(
        difference(our.reshape(shapes["o"]), their) <= TOLERANCES[p.type]
        for our, their in zip(ours["o"].sets, results[0], strict=True)
    )
    notes = [] if p.transposed == "k" else ["the peers have NTNN"]
    return Timed(our_time, their_time, agree, module.config, notes, other or [None])


def start(device: int) -> str:
    pytorch = torch_timing.start(device)
    return f"cuDNN {torch.backends.cudnn.version()} through {pytorch}"
