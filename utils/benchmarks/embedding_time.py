#!/usr/bin/env python3
"""Times MIGraphX's job of listing candidates, and watches memory over repeated compiles."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import common

PROBE = common.BUILD / "test/bin/rocmlir_probe"
SIZES = ((37, 45, 20), (1, 4096, 1024), (384, 768, 768), (2048, 2048, 1024))
LIMIT_MILLISECONDS = 10
LIMIT_KIBIBYTES = 1024


def shaped(rows: int, columns: int) -> str:
    return f"!migraphx.shaped<1x{rows}x{columns}xf16, {rows * columns}x{columns}x1>"


def write_module(path: Path, chip: str, m: int, n: int, k: int) -> None:
    a, b, c = shaped(m, k), shaped(k, n), shaped(m, n)
    path.write_text(f"""
        func.func @mlir_dot_add_relu(%a: {a}, %b: {b}, %bias: {c}) -> {c}
            attributes {{rock.kernel = "mixr", rock.arch = "{chip}"}} {{
          %0 = migraphx.dot %a, %b : {a}, {b} -> {c}
          %1 = migraphx.add %0, %bias : {c}, {c} -> {c}
          %2 = migraphx.relu %1 : {c} -> {c}
          return %2 : {c}
        }}""")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chips", nargs="+", choices=common.CHIPS, default=common.CHIPS)
    parser.add_argument("--rounds", type=common.positive, default=21)
    parser.add_argument("--compiles", type=common.positive, default=1000)
    options = parser.parse_args()
    if not PROBE.is_file():
        sys.exit(f"there is no {PROBE}: build the target rocmlir_probe")
    times = common.Table(
        f"f16 relu(dot + bias), measured: median milliseconds of {options.rounds} rounds.\n"
        f"Target: under {LIMIT_MILLISECONDS} in all.",
        *("Chip", "M x N x K         ", "Context", "High level", "Quick list", "All"),
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "module.mlir"
        for chip in options.chips:
            for size in SIZES:
                write_module(path, chip, *size)
                lines = common.run(PROBE, "time", path, str(options.rounds)).stdout.splitlines()
                rounds = [[float(word) for word in line.split()] for line in lines]
                parts = [statistics.median(part) for part in zip(*rounds, strict=True)]
                cells = (f"{time:.1f}" for time in (*parts, sum(parts)))
                met = sum(parts) < LIMIT_MILLISECONDS
                times.add(chip, " x ".join(map(str, size)), *cells, met=met)
        write_module(path, options.chips[0], *SIZES[0])
        memory = common.Table(
            f"\nGrowth in KiB after a warm-up, measured. Target: under {LIMIT_KIBIBYTES}.",
            *("Compiles", "Heap in use", "Peak resident"),
        )
        heap, peak = common.run(PROBE, "soak", path, str(options.compiles)).stdout.split()
        memory.add(str(options.compiles), heap, peak, met=int(heap) < LIMIT_KIBIBYTES)
    return times.status() | memory.status()


if __name__ == "__main__":
    sys.exit(main())
