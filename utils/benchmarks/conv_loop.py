#!/usr/bin/env python3
"""Counts the main loop of the headline 3x3 convolutions beside that of the GEMM of their size."""

import itertools
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import common
from conv_lines import TYPE_WORDS, Problem, read_problems
from main_loop import emulator_counts, overhead

MIN_CHANNELS = 256
MAX_RATIO = 1.5
# LLVM divides by a run-time value through a float's reciprocal, and by a constant without one.
DIVIDING = ("v_rcp_", "v_s_rcp_", "v_cvt_f32_u32", "s_cvt_f32_u32")


def read_headline() -> list[Problem]:
    path = common.data_file("workloads/headline.txt")
    try:
        problems, _ = read_problems(path, list(TYPE_WORDS))
    except ValueError as error:
        sys.exit(str(error))
    problems = [p for p in problems if p.filter == (3, 3) and p.direction == "forward"]
    problems = [p for p in problems if p.in_channels // p.groups >= MIN_CHANNELS]
    if not problems:
        sys.exit(f"{path} has no forward 3x3 convolution of {MIN_CHANNELS} channels or more")
    return problems


def gemm_flags(problem: Problem) -> list[str]:
    m, n, k = problem.gemm
    return f"-t {problem.type} -transB -g {problem.groups} -m {m} -n {n} -k {k}".split()


def count_divisions(report: dict[str, Any]) -> int:
    mnemonics = report["main_loop"]["mnemonics"]
    return sum(count for name, count in mnemonics.items() if name.startswith(DIVIDING))


def main() -> int:
    options = common.parse(common.create_parser(__doc__))
    gabbro, problems = options.gabbro, read_headline()
    table = common.Table(
        "Default configurations, counted. Overhead is the vector, LDS and memory instructions for "
        "each 16x16x16\nof matrix work. The GEMM is NT, with the convolution's M, N, K and "
        "configuration. Dividing counts the\nreciprocals and conversions that an integer division "
        f"becomes.\nTarget: a ratio of at most {MAX_RATIO}, no division, no bank conflict and no "
        "spill.",
        *("Chip", "Convolution".ljust(max(len(str(p)) for p in problems)), "Tile".ljust(11)),
        *("Overhead", "GEMM's", "Ratio", "Dividing", "Conflict cycles", "Spills"),
    )
    with tempfile.TemporaryDirectory() as folder:
        code, gemm_code, manifest = (Path(folder) / name for name in ("conv", "gemm", "manifest"))
        for chip, problem in itertools.product(options.chips, problems):
            conv = ["--arch", chip, *problem.flags()]
            common.run(gabbro, "compile", *conv, "-o", code, "--manifest", manifest)
            config = json.loads(manifest.read_text())["config"]
            gemm = ["--arch", chip, *gemm_flags(problem), "--config", config]
            common.run(gabbro, "compile", *gemm, "-o", gemm_code)
            ours, theirs = overhead(gabbro, code), overhead(gabbro, gemm_code)
            reports = common.inspect(gabbro, code, "--mnemonics")
            divisions = count_divisions(reports[0])
            spills = "; ".join(filter(None, map(common.spills, reports)))
            conflicts = emulator_counts(gabbro, conv)["main_loop.lds_conflict_cycles"]
            tile = config.partition("tile=")[2].partition(",")[0]
            clean = not divisions and conflicts == "0" and not spills
            table.add(
                *(chip, str(problem), tile, f"{ours:.3f}", f"{theirs:.3f}", f"{ours / theirs:.2f}"),
                *(str(divisions), conflicts, spills or "0"),
                met=ours <= MAX_RATIO * theirs and clean,
            )
    return table.status()


if __name__ == "__main__":
    sys.exit(main())
