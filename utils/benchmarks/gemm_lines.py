"""The GEMMs of a problem list, as rocmlir-gen's flags or in rocMLIR's list syntax."""

import argparse
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import common
import gabbro_api


@dataclass(frozen=True)
class Problem:
    type: str
    g: int
    m: int
    n: int
    k: int
    transpose_a: bool = False
    transpose_b: bool = False
    transpose_c: bool = False
    tf32: bool = False
    config: str | None = None

    @property
    def operations(self) -> int:
        return 2 * self.g * self.m * self.n * self.k

    def __str__(self) -> str:
        layout = "NT"[self.transpose_a] + "NT"[self.transpose_b] + "T" * self.transpose_c
        batch = f"{self.g} of " if self.g > 1 else ""
        return f"{'tf32' if self.tf32 else self.type} {layout} {batch}{self.m}x{self.n}x{self.k}"

    def describe(self, library: gabbro_api.Library) -> gabbro_api.Gemm:
        fields = ("m", "n", "k", "transpose_a", "transpose_b", "transpose_c", "tf32")
        return gabbro_api.Gemm(
            a_type=library.call("type_from_name", self.type.encode()),
            batch=self.g,
            **{name: getattr(self, name) for name in fields},
        )


class LineParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def boolean(text: str) -> bool:
    return ("false", "0", "true", "1").index(text.lower()) >= 2


def create_line_parser() -> LineParser:
    parser = LineParser(add_help=False, allow_abbrev=False)
    for name in ("operation", "t", "out_datatype"):
        parser.add_argument(f"-{name}", f"--{name}")
    parser.add_argument("-perf_config", "--perf_config", "-config", "--config")
    for name in "gmnk":
        parser.add_argument(f"-{name}", f"--{name}", type=int, default=1, required=name != "g")
    for name in ("transA", "transB", "transC", "tf32"):
        parser.add_argument(f"-{name}", f"--{name}", type=boolean, nargs="?", const=True)
    return parser


def parse_line(line: str, types: list[str]) -> Problem | None:
    """Nothing for a comment, another operation or another type."""
    words = shlex.split(line, comments=True)
    operation = LineParser(add_help=False, allow_abbrev=False)
    operation.add_argument("--operation", "-operation", default="gemm")
    if not words or operation.parse_known_args(words)[0].operation != "gemm":
        return None
    flags = create_line_parser().parse_args(words)
    if not flags.operation and None in (flags.t, flags.transA, flags.transB):
        raise ValueError("a line without --operation needs -t, -transA and -transB")
    name = flags.t or "f32"
    if name not in types:
        return None
    if flags.out_datatype not in (None, name):
        raise ValueError("the result must have the inputs' type")
    sizes = (flags.g, flags.m, flags.n, flags.k)
    a, b, c, tf32 = map(bool, (flags.transA, flags.transB, flags.transC, flags.tf32))
    return Problem(name, *sizes, a, b, c, tf32, flags.perf_config)


def read_problems(path: Path, types: list[str]) -> list[Problem]:
    """Raises ValueError, with the place, for a line that cannot be read."""
    problems = common.parse_list(path, lambda line: parse_line(line, types))
    if not any(problems):
        raise ValueError(f"{path} has no GEMM of type {' or '.join(types)}")
    return [problem for problem in problems if problem]
