"""The 2-D convolutions of a problem list, as rocmlir-gen's flags or in rocMLIR's list syntax."""

import math
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import common
import gabbro_api

DIRECTIONS = ("forward", "data", "weight")  # In the order of GabbroConvDirection and of -F's bits.
OPERATIONS = ("conv", "conv_bwd_data", "conv_bwd_weight")
TYPE_WORDS = {"f32": "conv", "f16": "convfp16", "bf16": "convbfp16", "i8": "convint8"}

# The layouts of the filter, the input and the output.
NCHW, NHWC = ("gkc01", "ngc01", "ngk01"), ("gk01c", "n01gc", "n01gk")
LAYOUT_FLAGS = ("fil_layout", "in_layout", "out_layout")

# A size's flag: its letter in list syntax, and its default.
SIZES = {
    "batchsize": ("n", None),
    "in_channels": ("c", None),
    "out_channels": ("k", None),
    "g": ("g", 1),
    "in_h": ("H", None),
    "in_w": ("W", None),
    "fil_h": ("y", None),
    "fil_w": ("x", None),
    "conv_stride_h": ("u", 1),
    "conv_stride_w": ("v", 1),
    "padding_h": ("p", 0),
    "padding_w": ("q", 0),
    "dilation_h": ("l", 1),
    "dilation_w": ("j", 1),
}
AXIS_FLAGS = ("in", "fil", "conv_stride", "padding", "dilation")  # In the order of Problem's pairs.

Pair = tuple[int, int]  # The height's, and the width's.


@dataclass(frozen=True)
class Problem:
    type: str
    layouts: tuple[str, ...]
    batch: int
    in_channels: int
    out_channels: int
    groups: int
    image: Pair
    filter: Pair
    stride: Pair = (1, 1)
    padding: Pair = (0, 0)
    dilation: Pair = (1, 1)
    direction: str = "forward"
    config: str | None = None

    @property
    def axes(self) -> list[tuple[int, ...]]:
        pairs = (self.image, self.filter, self.stride, self.padding, self.dilation)
        return list(zip(*pairs, strict=True))

    @property
    def output(self) -> list[int]:
        return [(i + 2 * p - d * (f - 1) - 1) // s + 1 for i, f, s, p, d in self.axes]

    @property
    def extents(self) -> list[dict[str, int]]:
        """Of the filter, the input and the output, by the letters of their layouts."""
        n, g = self.batch, self.groups
        c, k = self.in_channels // g, self.out_channels // g
        shapes = ((g, k, c, *self.filter), (n, g, c, *self.image), (n, g, k, *self.output))
        return [dict(zip(*each, strict=True)) for each in zip(NCHW, shapes, strict=True)]

    @property
    def gemm(self) -> tuple[int, int, int]:
        """The M, N and K of one group, going forward."""
        k = math.prod(self.filter) * self.in_channels // self.groups
        return self.batch * math.prod(self.output), self.out_channels // self.groups, k

    @property
    def operations(self) -> int:
        return 2 * self.groups * math.prod(self.gemm)

    def lies_as(self, layouts: Sequence[str]) -> bool:
        """Whether memory is the same in those layouts. Where a dimension of 1 stands is free."""
        return all(
            [d for d in ours if extents[d] > 1] == [d for d in theirs if extents[d] > 1]
            for ours, theirs, extents in zip(self.layouts, layouts, self.extents, strict=True)
        )

    def __str__(self) -> str:
        names = (name for name, each in (("NCHW", NCHW), ("NHWC", NHWC)) if self.lies_as(each))
        words = [self.type, next(names, "/".join(self.layouts))]
        words.append("x".join(map(str, (self.batch, self.in_channels, *self.image))))
        words += [f"k{self.out_channels}", "x".join(map(str, self.filter))]
        extras = (("s", self.stride, 1), ("p", self.padding, 0), ("d", self.dilation, 1))
        for letter, (h, w), default in (*extras, ("g", (self.groups, self.groups), 1)):
            if (h, w) != (default, default):
                words.append(f"{letter}{h}" if h == w else f"{letter}{h}x{w}")
        return " ".join(words)

    def flags(self) -> list[str]:
        values = {
            "operation": OPERATIONS[DIRECTIONS.index(self.direction)],
            "t": self.type,
            **dict(zip(LAYOUT_FLAGS, self.layouts, strict=True)),
            "batchsize": self.batch,
            "in_channels": self.in_channels,
            "out_channels": self.out_channels,
            "g": self.groups,
        }
        for suffix, axis in zip("hw", self.axes, strict=True):
            values |= {f"{name}_{suffix}": v for name, v in zip(AXIS_FLAGS, axis, strict=True)}
        if self.config:
            values["config"] = self.config
        return [word for name, value in values.items() for word in (f"--{name}", str(value))]

    def describe(self, library: gabbro_api.Library) -> gabbro_api.Conv:
        element = library.call("type_from_name", self.type.encode())
        conv = gabbro_api.Conv(
            direction=DIRECTIONS.index(self.direction),
            **dict.fromkeys(("filter_type", "input_type", "output_type"), element),
            **{f: getattr(self, f) for f in ("batch", "groups", "in_channels", "out_channels")},
        )
        conv.filter_layout, conv.input_layout, conv.output_layout = map(str.encode, self.layouts)
        for i, (size, taps, stride, padding, dilation) in enumerate(self.axes):
            conv.axes[i] = gabbro_api.ConvAxis(size, taps, stride, dilation, padding, padding)
        return conv


def read_flags(words: list[str]) -> dict[str, str]:
    """Each flag without its dashes, and its value. A switch has the empty value."""
    flags: dict[str, str] = {}
    name = None
    for word in words:
        if word.startswith("-") and not word[1:].isdigit():
            name, _, value = word.lstrip("-").partition("=")
            flags[name] = value
        elif name is None or flags[name]:
            raise ValueError(f"'{word}' follows no flag")
        else:
            flags[name] = word
    return flags


def take(flags: dict[str, str], name: str, default: object = None) -> str:
    if name not in flags and default is None:
        raise ValueError(f"-{name} is missing")
    return flags.pop(name, str(default))


def take_number(flags: dict[str, str], name: str, default: int | None, least: int = 1) -> int:
    text = take(flags, name, default)
    if not text.isdecimal() or not least <= int(text) < 2**31:
        raise ValueError(f"-{name} is '{text}', not a number from {least} to {2**31 - 1}")
    return int(text)


def take_layout(flags: dict[str, str], name: str, tensor: int, listed: bool) -> str:
    """In the letters of NCHW, and with a g."""
    text = take(flags, name, None if listed else NCHW[tensor])
    aliases = (("yxhwn", "0101k"), ("hw", "01"), ("hwc", "01k"))[tensor]
    layout = text.lower().translate(str.maketrans(*aliases))
    if "g" not in layout:
        layout = layout.replace("n", "ng") if tensor else f"g{layout}"
    if sorted(layout) != sorted(NCHW[tensor]):
        raise ValueError(f"-{name} is '{text}', not an order of the 2-D {NCHW[tensor]}")
    return layout


def parse_line(line: str) -> list[Problem]:
    """One problem for each direction of the line. None for a comment or another operation."""
    words = shlex.split(line, comments=True)
    listed = bool(words) and words[0].startswith("conv")
    flags = read_flags(words[listed:])
    if listed:
        name = next((t for t, word in TYPE_WORDS.items() if word == words[0]), None)
        mask = take_number(flags, "F", 0, least=0) or 7
        if not name or mask > 7:
            raise ValueError(f"-F is {mask}, above 7" if name else f"unknown type '{words[0]}'")
        directions = [each for i, each in enumerate(DIRECTIONS) if mask >> i & 1]
        if flags.pop("m", "conv") != "conv":
            raise ValueError("-m must be conv")
        flags.pop("t", None)  # MIOpenDriver's request for a time, which is what happens here.
    elif flags.get("operation") in OPERATIONS:
        directions = [DIRECTIONS[OPERATIONS.index(flags.pop("operation"))]]
        if (name := take(flags, "t", "f32")) not in TYPE_WORDS:
            raise ValueError(f"-t is '{name}', not one of {', '.join(TYPE_WORDS)}")
    elif "operation" not in flags and "gemmO" not in flags and flags.keys() & {"H", "in_h"}:
        raise ValueError("a convolution needs --operation, or a first word such as convfp16")
    else:
        return []
    names = "fIO" if listed else LAYOUT_FLAGS
    layouts = tuple(take_layout(flags, each, i, listed) for i, each in enumerate(names))
    sizes = {
        flag: take_number(flags, letter if listed else flag, default, least=int(default != 0))
        for flag, (letter, default) in SIZES.items()
    }
    config = flags.pop("perf_config", None) or flags.pop("config", None)
    if flags:
        raise ValueError(f"the benchmarks do not take -{next(iter(flags))} on a convolution")
    n, c, k, g = (sizes[flag] for flag in ("batchsize", "in_channels", "out_channels", "g"))
    if c % g or k % g:
        raise ValueError(f"{g} groups do not divide {c} input and {k} output channels")
    image, taps, stride, padding, dilation = (
        (sizes[f"{f}_h"], sizes[f"{f}_w"]) for f in AXIS_FLAGS
    )
    problems = [
        Problem(name, layouts, n, c, k, g, image, taps, stride, padding, dilation, each, config)
        for each in directions
    ]
    if min(problems[0].output) < 1:
        raise ValueError("the filter is larger than the padded image")
    return problems


def read_problems(path: Path, types: Sequence[str]) -> tuple[list[Problem], Counter[str]]:
    """Those of these types, and how many lines each other type has. Raises ValueError, with the
    place, for a line that cannot be read."""
    lines = [problems for problems in common.parse_list(path, parse_line) if problems]
    taken = [problem for problems in lines for problem in problems if problem.type in types]
    if not taken:
        raise ValueError(f"{path} has no convolution of type {' or '.join(types)}")
    return taken, Counter(first.type for first, *_ in lines if first.type not in types)
