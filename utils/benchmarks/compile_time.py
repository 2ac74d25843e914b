#!/usr/bin/env python3
"""Times the whole `gabbro compile` process beside Triton's compiles of the same GEMM."""

import itertools
import os
import statistics
import sys
import tempfile
from pathlib import Path

import common

SIZE = 4096
MEMORY_LIMIT_MEGABYTES = 200


def main() -> int:
    parser = common.create_parser(__doc__)
    parser.add_argument("--rounds", type=common.positive, default=5)
    options = common.parse(parser)
    table = common.Table(
        f"f16 {SIZE} cubed, measured on {len(os.sched_getaffinity(0))} host cores: median seconds "
        f"of {options.rounds} interleaved rounds.\nGabbro's time is the whole process. Triton's "
        "leave out starting Python and importing it.\nTarget: below Triton's warm compile, at most "
        f"a third of its first, and under {MEMORY_LIMIT_MEGABYTES} MB.",
        *("Chip", "Layout", "Gabbro", "Peak MB", "Triton warm", "Triton first"),
    )
    with tempfile.TemporaryDirectory() as folder:
        code = Path(folder) / "gemm.hsaco"
        for chip, layout in itertools.product(options.chips, common.LAYOUTS):
            problem = common.square_gemm(chip, layout, SIZE)
            ours, theirs = [], []
            for _ in range(options.rounds):
                ours.append(common.run(options.gabbro, "compile", *problem, "-o", code))
                theirs.append(common.compile_with_triton(chip, layout, SIZE, 2, code))
            seconds = statistics.median(run.seconds for run in ours)
            peak = max(run.peak_megabytes for run in ours)
            first, warm = (statistics.median(times) for times in zip(*theirs, strict=True))
            table.add(
                *(chip, layout, f"{seconds:.3f}", f"{peak:.0f}", f"{warm:.3f}", f"{first:.3f}"),
                met=seconds < warm and seconds <= first / 3 and peak < MEMORY_LIMIT_MEGABYTES,
            )
    return table.status()


if __name__ == "__main__":
    sys.exit(main())
