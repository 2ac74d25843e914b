#!/usr/bin/env python3
"""Times Gabbro's default convolutions beside cuDNN, in one process and by one method.

Needs an NVIDIA GPU and PyTorch. Each figure is the median replay of a CUDA graph that rotates
through random input sets; the two take turns, and their results are compared afterwards. cuDNN
times its algorithms and takes the fastest, and f32 is not rounded to tf32.

cuDNN has Gabbro's layout if that is NCHW or NHWC, and otherwise NCHW copies made beforehand.
PyTorch gives most NCHW depthwise convolutions to a kernel of its own instead of cuDNN, and has no
switch against that. The rows of both cases have a note, and count in the means.
"""

import dataclasses
import sys

import side_by_side
from conv_lines import DIRECTIONS, Problem, read_problems

CUDNN = side_by_side.Peer(
    "cuDNN",
    "torch_conv",
    "After the input's NxCxHxW come the output channels, the filter, and any stride, padding, "
    "dilation and groups.",
)


def in_direction(problems: list[Problem], direction: str, override: bool) -> list[Problem]:
    if override:
        return list(dict.fromkeys(dataclasses.replace(p, direction=direction) for p in problems))
    return [problem for problem in problems if problem.direction == direction]


def main() -> int:
    parser = side_by_side.create_parser(__doc__)
    parser.add_argument(
        "--directions",
        nargs="+",
        choices=DIRECTIONS,
        help="time each line in these; by default in its own, which is forward in the test data",
    )
    options = parser.parse_args()
    tables = []
    for path in side_by_side.files(options):
        try:
            problems, left_out = read_problems(path, options.types)
        except (OSError, ValueError) as error:
            sys.exit(str(error))
        if left_out:
            counts = ", ".join(f"{count} {name}" for name, count in sorted(left_out.items()))
            reason = " PyTorch has no i8 convolution." if "i8" in left_out else ""
            print(f"{path.name}: lines left out for their type: {counts}.{reason}")
        for direction in dict.fromkeys(options.directions or DIRECTIONS):
            if chosen := in_direction(problems, direction, override=bool(options.directions)):
                tables.append((f"{path.name}, {direction}", chosen))
    return side_by_side.compare(CUDNN, tables, options)


if __name__ == "__main__":
    sys.exit(main())
