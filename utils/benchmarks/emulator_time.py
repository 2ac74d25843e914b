#!/usr/bin/env python3
"""Times `gabbro run --verify` of a whole f16 GEMM on the emulator."""

import os
import statistics
import sys

import common

SIZE = 1024
TARGET_SECONDS = 2.0


def main() -> int:
    parser = common.create_parser(__doc__)
    parser.add_argument("--rounds", type=common.positive, default=3)
    options = common.parse(parser)
    table = common.Table(
        f"f16 {SIZE} cubed NT, measured on {len(os.sched_getaffinity(0))} host cores: median of "
        f"{options.rounds} whole processes, which compile,\nemulate every workgroup and check "
        f"every element. Target: {TARGET_SECONDS:.0f} s on two cores.",
        *("Chip", "Seconds", "Peak MB"),
    )
    for chip in options.chips:
        flags = [*common.square_gemm(chip, "NT", SIZE), "--device", "emu", "--verify"]
        runs = [common.run(options.gabbro, "run", *flags) for _ in range(options.rounds)]
        seconds = statistics.median(run.seconds for run in runs)
        peak = max(run.peak_megabytes for run in runs)
        table.add(chip, f"{seconds:.2f}", f"{peak:.0f}", met=seconds <= TARGET_SECONDS)
    return table.status()


if __name__ == "__main__":
    sys.exit(main())
