#!/usr/bin/env python3
"""Times one `gabbro compile --problems` of every distinct convolution in ResNet-50 v1.5."""

import itertools
import os
import shlex
import statistics
import sys
import tempfile
from pathlib import Path

import common
from conv_lines import NCHW, NHWC, Problem

CORES = 2
TARGET_SECONDS = 4
LAYOUTS = {"NHWC": NHWC, "NCHW": NCHW}
STAGES = ((3, 64, 1), (4, 128, 2), (6, 256, 2), (3, 512, 2))  # Blocks, width and first stride.
EXPANSION = 4


def resnet50(batch: int, layouts: tuple[str, ...]) -> list[Problem]:
    """Every convolution of the network, for images of 224x224."""
    layers = []

    def add(channels: int, size: int, out_channels: int, taps: int, stride: int = 1) -> int:
        image, window, strides, padding = ((v, v) for v in (size, taps, stride, taps // 2))
        sizes = (batch, channels, out_channels, 1)
        layers.append(Problem("f16", layouts, *sizes, image, window, strides, padding))
        return layers[-1].output[0]

    channels, size = 64, add(3, 224, 64, 7, 2) // 2  # A pooling follows the stem.
    for blocks, width, first_stride in STAGES:
        add(channels, size, EXPANSION * width, 1, first_stride)  # The first block's shortcut.
        for stride in [first_stride] + [1] * (blocks - 1):
            add(channels, size, width, 1)
            size = add(width, size, width, 3, stride)  # Where v1.5 has the stride.
            channels = EXPANSION * width
            add(width, size, channels, 1)
    return layers


def main() -> int:
    parser = common.create_parser(__doc__)
    parser.add_argument("--batch", type=common.positive, default=64, help="images")
    parser.add_argument("--rounds", type=common.positive, default=3)
    options = common.parse(parser)
    cores = sorted(os.sched_getaffinity(0))[:CORES]
    os.sched_setaffinity(0, cores)
    table = common.Table(
        f"ResNet-50 v1.5, f16, forward, batch {options.batch}, measured on {len(cores)} host "
        f"cores: median seconds of {options.rounds} rounds\nof the whole process, which writes "
        f"each code object and manifest. Target: under {TARGET_SECONDS} s.",
        *("Chip", "Layout", "Convolutions", "Seconds", "Peak MB"),
    )
    with tempfile.TemporaryDirectory() as folder:
        listing = Path(folder) / "resnet50.txt"
        for chip, layout in itertools.product(options.chips, LAYOUTS):
            problems = dict.fromkeys(resnet50(options.batch, LAYOUTS[layout]))
            listing.write_text("".join(f"{shlex.join(p.flags())}\n" for p in problems))
            flags = ("--arch", chip, "--problems", listing, "-j", str(len(cores)), "-o", folder)
            runs = [common.run(options.gabbro, "compile", *flags) for _ in range(options.rounds)]
            seconds = statistics.median(run.seconds for run in runs)
            peak = max(run.peak_megabytes for run in runs)
            table.add(
                *(chip, layout, str(len(problems)), f"{seconds:.2f}", f"{peak:.0f}"),
                met=seconds < TARGET_SECONDS,
            )
    return table.status()


if __name__ == "__main__":
    sys.exit(main())
