#!/usr/bin/env python3
"""Times Gabbro's default attention beside cuDNN's, and its GEMM+GEMM beside two cuBLAS calls.

Needs an NVIDIA GPU and PyTorch. Each figure is the median replay of a CUDA graph that rotates
through random input sets; the sides take turns, and their results are compared afterwards. Q, K and
V are normally distributed, and both sides scale the scores by one over the root of the head size.
"""

import sys

import side_by_side
from attention_lines import Attention, GemmGemm, read_problems

CUDNN = side_by_side.Peer(
    "cuDNN",
    "torch_attention",
    "After the transposes of Q, K, V and O come the batch, the heads, queries x keys and the head "
    "size. Masked scores count as no work. Flash is PyTorch's flash back end.",
    others=["Flash"],
)
CUBLAS = side_by_side.Peer(
    "cuBLAS",
    "torch_gemm_gemm",
    "Sizes are MxNxKxO, after the transposes of A, B, C and the output.",
)
OPERATIONS = {"attention": (Attention, CUDNN), "gemm_gemm": (GemmGemm, CUBLAS)}


def main() -> int:
    parser = side_by_side.create_parser(__doc__)
    parser.add_argument("--operations", nargs="+", choices=OPERATIONS, default=list(OPERATIONS))
    options = parser.parse_args()
    try:
        lists = [(p.name, read_problems(p, options.types)) for p in side_by_side.files(options)]
    except (OSError, ValueError) as error:
        sys.exit(str(error))
    statuses = []
    for operation in options.operations:
        kind, peer = OPERATIONS[operation]
        tables = [
            (f"{name}, {operation}", chosen)
            for name, problems in lists
            if (chosen := [problem for problem in problems if isinstance(problem, kind)])
        ]
        if tables:
            statuses.append(side_by_side.compare(peer, tables, options))
    if not statuses:
        sys.exit(f"no line is of {' or '.join(options.operations)}")
    return max(statuses)


if __name__ == "__main__":
    sys.exit(main())
