#!/usr/bin/env python3
"""Counts the main loop of a large f16 attention beside Triton's.

The loop branches on its data, so both are counted as they run: one workgroup on the emulator, on
normally distributed Q, K and V. What it executes for 4096 keys less what it executes for 2048
leaves out all that is not the loop.
"""

import json
import random
import struct
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import common
from main_loop import read_counts

LENGTHS = (2048, 4096)
HEAD_SIZE = 128
HEADS = 16  # Those that Gabbro's configuration is chosen for. One of them runs.
UNIT_FLOPS = 2 * 16**3
COUNTS = ("overhead_instructions", "matrix_instructions", "lds_conflict_cycles")

Manifest = dict[str, Any]


def write_inputs(folder: Path) -> None:
    for length in LENGTHS:
        for name in "qkv":
            rng, count = random.Random(name), length * HEAD_SIZE
            header = f"{{'descr': '<f2', 'fortran_order': False, 'shape': ({count},), }}"
            head = b"\x93NUMPY\1\0" + struct.pack("<H", 118) + f"{header:117}\n".encode()
            data = struct.pack(f"<{count}e", *(rng.gauss(0, 1) for _ in range(count)))
            (folder / f"{name}{length}.npy").write_bytes(head + data)


def compile_ours(
    gabbro: Path, chip: str, heads: int, length: int, code: Path, config: str = ""
) -> Manifest:
    flags = f"--arch {chip} --operation attention -t f16 -transK -g {heads} --config={config}"
    flags += f" -seq_len_q {length} -seq_len_k {length} -softmax_scale {HEAD_SIZE**-0.5}"
    flags += f" -head_dim_qk {HEAD_SIZE} -head_dim_v {HEAD_SIZE} --workspace=off"
    manifest: Manifest = json.loads(
        common.run(gabbro, "compile", *flags.split(), "-o", code, "--manifest", "-").stdout
    )
    return manifest


def compile_theirs(chip: str, length: int, code: Path) -> Manifest:
    [record] = common.triton_records(chip, "attention", length, 1, code)
    roles = {"q": "input", "k": "input", "v": "input", "o": "output"}
    roles |= {"scratch": "workspace", "profile": "workspace"}  # Triton appends these.
    tensor = {"type": "f16", "shape": [length, HEAD_SIZE], "bytes": 2 * length * HEAD_SIZE}
    launch = {
        "kernel": "attention",
        "block": record["block"][0],
        "dynamic_lds_bytes": record["dynamic_lds_bytes"],
    }
    arguments = [{"name": name, "role": role, **tensor} for name, role in roles.items()]
    return {"format": 1, "arch": chip, "config": "", "arguments": arguments, "launches": [launch]}


def count_loop(
    gabbro: Path, code: Path, compile_for: Callable[[int], Manifest]
) -> tuple[float, int]:
    """The overhead, and the cycles that bank conflicts add. `compile_for` leaves `code`."""
    loop: Counter[str] = Counter()
    plan = code.with_suffix(".json")
    for sign, length in zip((-1, 1), LENGTHS, strict=True):
        manifest = compile_for(length)
        manifest["launches"][0]["grid"] = 1
        plan.write_text(json.dumps(manifest))
        inputs = [f"--input={code.parent / name}{length}.npy" for name in "qkv"]
        done = common.run(
            gabbro, "run", code, "--manifest", plan, *inputs, "--device=emu", "--stats"
        )
        counts = read_counts(done.stdout)
        loop.update({name: sign * int(counts[f"kernel.{name}"]) for name in COUNTS})
    mix = common.inspect(gabbro, code)[0]["main_loop"]
    units_each = mix["matrix_flops"] / sum(mix["matrix_instructions"].values()) / UNIT_FLOPS
    units = loop["matrix_instructions"] * units_each
    return loop["overhead_instructions"] / units, loop["lds_conflict_cycles"]


def add_row(table: common.Table, gabbro: Path, chip: str, code: Path) -> None:
    config = compile_ours(gabbro, chip, HEADS, LENGTHS[-1], code)["config"]
    spills = common.spills(common.inspect(gabbro, code)[0])
    ours, conflicts = count_loop(
        gabbro, code, lambda n: compile_ours(gabbro, chip, 1, n, code, config)
    )
    theirs, _ = count_loop(gabbro, code, lambda n: compile_theirs(chip, n, code))
    table.add(
        *(chip, f"{ours:.3f}", f"{theirs:.3f}", str(conflicts), spills or "0"),
        met=ours <= theirs and not conflicts and not spills,
    )


def main() -> int:
    options = common.parse(common.create_parser(__doc__))
    table = common.Table(
        f"f16 attention, sequence {LENGTHS[-1]}, head size {HEAD_SIZE}, counted by the emulator. "
        "Overhead is the vector, LDS and\nmemory instructions executed for each 16x16x16 of matrix "
        "work.\nTarget: no more overhead than Triton, no bank conflict and no spill.",
        *("Chip", "Overhead", "Triton's", "Conflict cycles", "Spills"),
    )
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        for chip in options.chips:
            add_row(table, options.gabbro, chip, Path(folder) / "kernel.hsaco")
    return table.status()


if __name__ == "__main__":
    sys.exit(main())
