"""Times Gabbro beside one of NVIDIA's libraries: the flags, the measuring process and the tables.

One child process compiles and times both sides. A GPU fault leaves that process unable to go on,
so a new one takes the problems that remain.
"""

import argparse
import contextlib
import importlib
import multiprocessing
import os
import statistics
import sys
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Protocol

import common
import gabbro_api
from gabbro_api import Device, GabbroError, Module

MAX_RESTARTS = 5  # Each imports PyTorch and compiles the remaining problems again.
MIN_PROBLEM_WIDTH = 28


class Problem(Protocol):
    @property
    def config(self) -> str | None: ...

    @property
    def operations(self) -> int: ...

    def describe(self, library: gabbro_api.Library) -> gabbro_api.Description: ...


@dataclass(frozen=True)
class Peer:
    name: str
    # The module that times it, with start(device), measure(problem, module, rounds) and release().
    module: str
    legend: str
    others: Sequence[str] = ()  # Further peers, whose times are shown and enter no ratio.


@dataclass(frozen=True)
class Timed:
    ours: float  # Microseconds.
    theirs: float
    agree: bool
    config: str
    notes: Sequence[str] = ()
    others: Sequence[float | None] = ()  # None for one that refused the problem.


Result = Timed | str  # Or why there is none.


def create_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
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
    return parser


def files(options: argparse.Namespace) -> list[Path]:
    return options.files or [common.data_file("workloads/headline.txt")]


def build(device: Device, problem: Problem, options: argparse.Namespace) -> Module:
    config = problem.config or options.config
    choices = gabbro_api.Options(
        arch=(options.arch or device.arch).encode(),
        config=config.encode() if config else None,
        compute_units=device.compute_units,
        workspace=gabbro_api.SWITCHES.index(options.workspace),
        atomics=gabbro_api.SWITCHES.index(options.atomics),
    )
    return Module(device, problem.describe(device.library), choices)


def serve(
    parent: Connection, peer: Peer, problems: list[Problem], options: argparse.Namespace
) -> None:
    """The child. It sends what it runs on, and then for each problem its result. Beside each
    message goes whether the process can go on."""
    try:
        device = Device(gabbro_api.Library(options.library), f"cuda:{options.device}")
    except (OSError, GabbroError) as error:
        parent.send((str(error), False))
        return
    # PyTorch takes seconds to import, and the kernels compile meanwhile. All are loaded before the
    # first capture, which a load on another thread would break.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        modules = [pool.submit(build, device, problem, options) for problem in problems]
        try:
            timing = importlib.import_module(peer.module)
        except ImportError as error:
            pool.shutdown(cancel_futures=True)
            parent.send((f"this benchmark needs PyTorch: {error}", False))
            return
    parent.send((f"{device.name}, beside {timing.start(options.device)}", True))
    for problem, module in zip(problems, modules, strict=True):
        try:
            result = timing.measure(problem, module.result(), options.rounds)
        except (GabbroError, RuntimeError) as error:  # PyTorch raises the second.
            result = str(error).strip().partition("\n")[0]
        try:
            timing.release()
        except RuntimeError:
            parent.send((result, False))
            return
        parent.send((result, True))


@contextlib.contextmanager
def child(peer: Peer, problems: list[Problem], options: argparse.Namespace) -> Iterator[Connection]:
    context = multiprocessing.get_context("spawn")
    reader, writer = context.Pipe(duplex=False)
    process = context.Process(target=serve, args=(writer, peer, problems, options), daemon=True)
    process.start()
    writer.close()
    try:
        yield reader
    finally:
        process.kill()
        process.join()
        reader.close()


def receive(connection: Connection) -> tuple[Result, bool]:
    try:
        result, goes_on = connection.recv()
    except EOFError:
        return "the measuring process died", False
    return result, goes_on


def measure(
    peer: Peer, problems: list[Problem], options: argparse.Namespace
) -> Generator[Result, None, None]:
    """Yields a description of the GPU and the peer, and then each problem's result."""
    done = 0
    reason = f"{MAX_RESTARTS + 1} problems before it left the GPU unusable"
    for restarts in range(MAX_RESTARTS + 1):
        with child(peer, problems[done:], options) as connection:
            greeting, goes_on = receive(connection)
            if not restarts:
                if not goes_on:
                    sys.exit(str(greeting))
                yield greeting
            elif not goes_on:
                reason = str(greeting)
                break
            while goes_on and done < len(problems):
                result, goes_on = receive(connection)
                done += 1
                yield result
        if done == len(problems):
            return
    for _ in problems[done:]:
        yield f"not run: {reason}"


def print_table(
    name: str, peer: Peer, problems: Sequence[Problem], results: Iterator[Result], markdown: bool
) -> int:
    """Takes a result for each problem. Returns how many failed."""
    units = (f"{side} {unit}" for unit in ("us", "TFLOP/s") for side in ("Gabbro", peer.name))
    headings = (*units, *(f"{other} us" for other in peer.others), "Ratio", "Result")
    width = max(MIN_PROBLEM_WIDTH, *(len(str(problem)) for problem in problems))

    def print_row(problem: object, figures: Sequence[str], last: str) -> None:
        padded = (cell.rjust(len(heading)) for cell, heading in zip(figures, headings, strict=True))
        cells = [str(problem).ljust(width), *padded, last]
        print(f"| {' | '.join(cells)} |" if markdown else "  ".join(cells), flush=True)

    print()
    print_row("Problem", headings, "Configuration")
    if markdown:
        print_row("---", ["---:"] * len(headings), "---")
    ratios = []
    for problem in problems:
        result = next(results)
        if isinstance(result, str):
            print_row(problem, [*"-" * (len(headings) - 1), "FAILED"], result)
            continue
        times, ratio = (result.ours, result.theirs), result.theirs / result.ours
        figures = [f"{time:.2f}" for time in times]
        figures += [f"{problem.operations / time / 1e6:.1f}" for time in times]
        figures += [f"{time:.2f}" if time else "-" for time in result.others]
        figures += [f"{ratio:.3f}", "agrees" if result.agree else "WRONG"]
        config = f"`{result.config}`" if markdown else result.config
        print_row(problem, figures, " ".join([config, *(f"({note})" for note in result.notes)]))
        if result.agree:
            ratios.append(ratio)
    failures = len(problems) - len(ratios)
    summary = f"{name}: {failures} of {len(problems)} problems failed."
    if ratios:
        summary += (
            f" Geometric mean of {len(ratios)} ratios: {statistics.geometric_mean(ratios):.3f},"
            f" from {min(ratios):.3f} to {max(ratios):.3f}."
        )
    print(f"\n{summary}", flush=True)
    return failures


def compare(
    peer: Peer, tables: Sequence[tuple[str, Sequence[Problem]]], options: argparse.Namespace
) -> int:
    """Prints a table for each named list of problems. Returns the exit status."""
    problems = [problem for _, each in tables for problem in each]
    with contextlib.closing(measure(peer, problems, options)) as results:
        print(f"Measured on {next(results)}.")
        print(f"A ratio is {peer.name}'s time over Gabbro's. {peer.legend}")
        failures = sum(
            print_table(name, peer, each, results, options.markdown) for name, each in tables
        )
    return 1 if failures else 0
