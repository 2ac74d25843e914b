"""Fused graphs that have broken other generators, with their right results worked out by hand."""

# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: env PYTHONPATH=%S/../lib/reference/Inputs %python %s %rocmlir_gen_flags

import subprocess
import sys
from pathlib import Path

import numpy as np
from graphs import Kernel


def run(chip, kernel, *flags):
    """The kernel's last argument is its only output."""
    Path("kernel.mlir").write_text(kernel.text())
    command = ["gabbro", "run", "kernel.mlir", "--device", "emu", "--arch", chip, *flags]
    for i, array in enumerate(kernel.arrays[:-1]):
        np.save(f"{i}.npy", array)
        command += ["--input", f"{i}.npy"]
    subprocess.run([*command, "--output", "out.npy", *sys.argv[1:]], check=True)
    return np.load("out.npy")


def filled(kernel, value, *shape):
    return kernel.input(np.full(shape, value, np.float32))


def plus(kernel, x, number):
    body = [f"%c = arith.constant {number}.0 : f32", "%y = arith.addf %x0, %c : f32"]
    return kernel.map([x], "f32", *body)


def tile_padding_stays_zero(chip):
    kernel = Kernel()
    a, b = (plus(kernel, filled(kernel, 0, 1, 5, 5), number) for number in (4, 1))
    c = run(chip, kernel.output(kernel.gemm(a, b)))
    assert (c == 20).all(), c


def image_padding_stays_zero(chip):
    kernel = Kernel()
    taps, image = (
        filled(kernel, 1, 1, 1, 1, 3, 3),
        plus(kernel, filled(kernel, 0, 1, 1, 1, 4, 4), 1),
    )
    sums = kernel.conv("output", taps, image, [1, 1, 1, 4, 4], [1, 1], [1, 1], [1, 1])
    out = run(chip, kernel.output(sums))
    assert (out == np.outer([2, 3, 3, 2], [2, 3, 3, 2])).all(), out


def bias_of_a_dilated_volume(chip):
    kernel = Kernel()
    taps, image = filled(kernel, 1, 1, 4, 3, 3, 3, 3), filled(kernel, 1, 1, 1, 3, 5, 5, 5)
    sums = kernel.conv("output", taps, image, [1, 1, 4, 5, 5, 5], [1] * 3, [2] * 3, [2] * 3)
    bias = kernel.repeat(filled(kernel, 1, 1, 1, 4, 1, 1, 1), [1, 1, 1, 5, 5, 5])
    kernel.output(kernel.map([sums, bias], "f32", "%y = arith.addf %x0, %x1 : f32"))
    out = run(chip, kernel)[0, 0]
    assert (out[:, ::4, ::4, ::4] == 25).all() and (out[:, 2, 2, 2] == 82).all(), out


def split_k_under_an_epilogue(chip):
    kernel, b = Kernel(), np.ones((1, 256, 16), np.float32)
    b[:, 128:] = -1
    sums = kernel.gemm(filled(kernel, 1, 1, 16, 256), kernel.input(b))
    bias = kernel.repeat(filled(kernel, 3, 1, 1, 16), [1, 16, 1])
    body = ["%c = arith.constant 0.0 : f32", "%0 = arith.addf %x0, %x1 : f32"]
    kernel.output(kernel.map([sums, bias], "f32", *body, "%y = arith.maximumf %0, %c : f32"))
    for flags in [["--config", "gabbro1:split=2"], ["--atomics=on", "--workspace=off"]]:
        c = run(chip, kernel, *flags)
        assert (c == 3).all(), c


for chip in ["gfx942", "gfx1100"]:
    tile_padding_stays_zero(chip)
    image_padding_stays_zero(chip)
    bias_of_a_dilated_volume(chip)
    split_k_under_an_epilogue(chip)
