"""Each function of a map keeps to its error bound over its whole range, and at its special values."""

# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: env PYTHONPATH=%S/../lib/reference/Inputs %python %s --device emu --arch gfx942 %rocmlir_gen_flags

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
from graphs import Kernel

SPECIAL = [0.0, -0.0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, np.inf, -np.inf, np.nan]
rng = np.random.default_rng(1)


def samples(count=8192):
    wide = rng.choice([-1, 1], count) * 2 ** rng.uniform(-120, 120, count)
    near_one = 1 + rng.choice([-1, 1], count) * 2 ** rng.uniform(-23, -1, count)
    parts = [wide, near_one, rng.uniform(-5, 5, count), rng.uniform(-87, 88, count)]
    return np.concatenate(parts)


def run(op, *arrays):
    kernel = Kernel()
    operands = ", ".join(f"%x{i}" for i in range(len(arrays)))
    inputs = [kernel.input(array) for array in arrays]
    kernel.output(kernel.map(inputs, "f32", f"%y = {op} {operands} : f32"))
    Path("kernel.mlir").write_text(kernel.text())
    command = ["gabbro", "run", "kernel.mlir", "--output", "out.npy", *sys.argv[1:]]
    for i, array in enumerate(arrays):
        np.save(f"{i}.npy", array)
        command += ["--input", f"{i}.npy"]
    subprocess.run(command, check=True)
    return np.load("out.npy")


def check(op, function, ulps, *arrays):
    got = run(op, *arrays).astype(np.float64)
    exact = function(*(array.astype(np.float64) for array in arrays))
    rounded = exact.astype(np.float32)
    same = (got == rounded) | (np.isnan(got) & np.isnan(exact))
    flushed = (np.abs(exact) < 2.0**-126) & (got == 0)
    error = np.where(same | flushed, 0, np.abs(got - exact) / np.maximum(np.abs(exact), 2.0**-126))
    share = np.where(error == 0, 0, error * 2**23 / ulps)
    print(f"{op}: at most {share.max():.2f} of its bound")
    bad = ~(share <= 1)
    assert not bad.any(), (op, [array[bad][:5] for array in arrays], got[bad][:5], exact[bad][:5])


np.seterr(all="ignore")
x = np.concatenate([samples(), np.repeat(SPECIAL, len(SPECIAL))]).astype(np.float32)
y = np.concatenate([rng.uniform(-8, 8, x.size - len(SPECIAL) ** 2), np.tile(SPECIAL, len(SPECIAL))])
y[: x.size // 2 : 2] = y[: x.size // 2 : 2].round()
y = y.astype(np.float32)
check("math.sqrt", np.sqrt, 2, x)
check("math.rsqrt", lambda x: 1 / np.sqrt(x), 2, x)
check("math.exp", np.exp, 4, x)
check("math.log", np.log, 4, x)
check("math.tanh", np.tanh, 8, x)
check("math.erf", np.vectorize(math.erf), 8, x)
check("arith.divf", np.divide, 3, x, y)
check(
    "math.powf",
    np.power,
    4 + 2 * np.abs(np.nan_to_num(y * np.log2(np.abs(x)), posinf=0, neginf=0)),
    x,
    y,
)
