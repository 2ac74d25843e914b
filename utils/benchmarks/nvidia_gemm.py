#!/usr/bin/env python3
"""Times Gabbro's default configuration beside cuBLAS, in one process and by one method.

Needs an NVIDIA GPU and PyTorch. Each figure is the median replay of a CUDA graph that rotates
through random input sets; the two take turns, and their results are compared afterwards.
"""

import sys

import side_by_side
from gemm_lines import read_problems

CUBLAS = side_by_side.Peer("cuBLAS", "torch_gemm", "Sizes are MxNxK, and T marks a transpose.")


def main() -> int:
    options = side_by_side.create_parser(__doc__).parse_args()
    try:
        tables = [(p.name, read_problems(p, options.types)) for p in side_by_side.files(options)]
    except (OSError, ValueError) as error:
        sys.exit(str(error))
    return side_by_side.compare(CUBLAS, tables, options)


if __name__ == "__main__":
    sys.exit(main())
