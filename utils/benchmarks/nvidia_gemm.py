#!/usr/bin/env python3
"""Times Gabbro's default configuration beside cuBLAS, in one process and by one method.

Needs an NVIDIA GPU and PyTorch. Each figure is the median replay of a CUDA graph that rotates
through random input sets; the two take turns, and their results are compared afterwards.
"""

import argparse
import importlib
import os
import statistics
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import common
import gabbro_api
from gabbro_api import Device, GabbroError, Module
from gemm_lines import Problem, read_problems

Measure = Callable[[Problem, Module, int], tuple[float, float, bool]]
Entry = tuple[Problem, Module | GabbroError]

HEADINGS = ("Gabbro us", "cuBLAS us", "Gabbro TFLOP/s", "cuBLAS TFLOP/s", "Ratio", "Result")
PROBLEM_WIDTH = 28


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("files", nargs="*", type=Path, help="problem lists; by default the test data's headline")
    add("--library", type=Path, default=common.BUILD / "lib/libgabbro.so", help="the C API")
    add("--types", nargs="+", choices=("f16", "bf16", "f32"), default=["f16"], help="lines to take")
    add("--device", type=int, default=0, help="the GPU's number")
    add("--arch", help="the chip to compile for; by default the GPU's")
    add("--config", help="fields of a configuration, for the lines that have none")
    add("--workspace", choices=gabbro_api.SWITCHES, default="infer")
    add("--atomics", choices=gabbro_api.SWITCHES, default="infer")
    add("--rounds", type=common.positive, default=6, help="turns that each side takes")
    add("--markdown", action="store_true", help="print the tables as Markdown")
    return parser.parse_args()


def build(device: Device, problem: Problem, options: argparse.Namespace) -> Entry:
    fields = ("m", "n", "k", "transpose_a", "transpose_b", "transpose_c", "tf32")
    gemm = gabbro_api.Gemm(
        a_type=device.library.call("type_from_name", problem.type.encode()),
        batch=problem.g,
        **{name: getattr(problem, name) for name in fields},
    )
    config = problem.config or options.config
    choices = gabbro_api.Options(
        arch=(options.arch or device.arch).encode(),
        config=config.encode() if config else None,
        compute_units=device.compute_units,
        workspace=gabbro_api.SWITCHES.index(options.workspace),
        atomics=gabbro_api.SWITCHES.index(options.atomics),
    )
    try:
        return problem, Module(device, gemm, choices)
    except GabbroError as error:
        return problem, error


def print_row(markdown: bool, problem: str, figures: Sequence[str], config: str) -> None:
    padded = (cell.rjust(len(heading)) for cell, heading in zip(figures, HEADINGS, strict=True))
    cells = [problem.ljust(PROBLEM_WIDTH), *padded, config]
    print(f"| {' | '.join(cells)} |" if markdown else "  ".join(cells), flush=True)


def compare(entry: Entry, measure: Measure, options: argparse.Namespace) -> float | None:
    """Prints a problem's row. Returns its ratio, unless it failed."""
    problem, module = entry
    try:
        if isinstance(module, GabbroError):
            raise module
        ours, theirs, agree = measure(problem, module, options.rounds)
    except GabbroError as error:
        print_row(options.markdown, str(problem), [*"-----", "FAILED"], str(error))
        return None
    rates = (f"{problem.operations / time / 1e6:.1f}" for time in (ours, theirs))
    figures = [f"{ours:.2f}", f"{theirs:.2f}", *rates, f"{theirs / ours:.3f}"]
    config = f"`{module.config}`" if options.markdown else module.config
    print_row(options.markdown, str(problem), [*figures, "agrees" if agree else "WRONG"], config)
    return theirs / ours if agree else None


def print_table(
    name: str, entries: list[Entry], measure: Measure, options: argparse.Namespace
) -> int:
    """Returns how many problems failed."""
    print()
    print_row(options.markdown, "Problem", HEADINGS, "Configuration")
    if options.markdown:
        print_row(True, "---", ["---:"] * len(HEADINGS), "---")
    ratios = [ratio for entry in entries if (ratio := compare(entry, measure, options))]
    failures = len(entries) - len(ratios)
    summary = f"{name}: {failures} of {len(entries)} problems failed."
    if ratios:
        summary += (
            f" Geometric mean of {len(ratios)} ratios: {statistics.geometric_mean(ratios):.3f},"
            f" from {min(ratios):.3f} to {max(ratios):.3f}."
        )
    print(f"\n{summary}", flush=True)
    return failures


def main() -> int:
    options = parse_options()
    files = options.files or [common.data_file("workloads/headline.txt")]
    try:
        lists = [read_problems(path, options.types) for path in files]
        device = Device(gabbro_api.Library(options.library), f"cuda:{options.device}")
    except (OSError, ValueError, GabbroError) as error:
        sys.exit(str(error))
    # PyTorch takes seconds to import, and the kernels compile meanwhile. All are loaded before the
    # first capture, which a load on another thread would break.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        pending = [[pool.submit(build, device, p, options) for p in each] for each in lists]
        try:
            timing = importlib.import_module("torch_gemm")
        except ImportError as error:
            pool.shutdown(cancel_futures=True)
            sys.exit(f"this benchmark needs PyTorch: {error}")
    print(f"Measured on {device.name}, beside {timing.start(options.device)}.")
    print("A ratio is cuBLAS's time over Gabbro's. Sizes are MxNxK, and T marks a transpose.")
    failures = 0
    for path, futures in zip(files, pending, strict=True):
        failures += print_table(path.name, [f.result() for f in futures], timing.measure, options)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
