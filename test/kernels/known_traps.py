"""Small inputs that have broken other generators, with their right results worked out by hand."""

# RUN: rm -rf %t && mkdir %t && %python %s %t %rocmlir_gen_flags

import subprocess
import sys
from pathlib import Path

import numpy as np

FOLDER, EXTRA = Path(sys.argv[1]), sys.argv[2:]
CHIPS = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"]


def gemm(chip, dtype, a, b, *flags):
    np.save(FOLDER / "a.npy", a)
    np.save(FOLDER / "b.npy", b)
    sizes = ["-m", a.shape[0], "-n", b.shape[1], "-k", a.shape[1]]
    files = ["--input", FOLDER / "a.npy", "--input", FOLDER / "b.npy", "--output", FOLDER / "c.npy"]
    command = ["gabbro", "run", "--device", "emu", "--arch", chip, "-t", dtype, *sizes, *files]
    subprocess.run([str(word) for word in [*command, *flags]], check=True)
    return np.load(FOLDER / "c.npy")[0]


def bf16_bits(values):
    bits = np.array(values, np.float32).view(np.uint32)
    assert not (bits & 0xFFFF).any()
    return (bits >> 16).astype(np.uint16)


def halves_handled_in_pairs(chip):
    a = np.repeat(np.arange(1, 6, dtype=np.float16)[:, None], 7, axis=1)
    c = gemm(chip, "f16", a, np.ones((7, 1), np.float16), *EXTRA)
    assert c.ravel().tolist() == [7, 14, 21, 28, 35], c


def rows_off_a_vector_boundary(chip):
    c = gemm(chip, "f16", np.ones((8, 19), np.float16), np.ones((19, 37), np.float16), *EXTRA)
    assert (c == 19).all(), c


def bf16_rounds_to_nearest_even(chip):
    a = bf16_bits([[1, 3 / 512], [1, 1 / 256], [1, 3 / 256]])
    c = gemm(chip, "bf16", a, bf16_bits([[1], [1]]), *EXTRA)
    assert c.ravel().tolist() == bf16_bits([1.0078125, 1, 1.015625]).tolist(), c


def f16_subnormals(chip):
    """gfx90a's matrix and dot instructions flush them, as docs/architecture.md says."""
    a, b = np.full((16, 16), 2.0**-20, np.float16), np.full((16, 16), 1024, np.float16)
    assert (gemm(chip, "f16", a, b) == (0 if chip == "gfx90a" else 2.0**-6)).all()
    assert (gemm(chip, "f16", a, b, "-mfma=off", "-wmma=off", "-dot=off") == 2.0**-6).all()


def neighbours_stay_out(chip):
    """An infinity reaches its own row and column alone, though vectors and tiles overhang."""
    a, b = np.ones((70, 69), np.float16), np.ones((69, 67), np.float16)
    a[33, 68] = a[35, 0] = b[68, 5] = np.inf
    expected = np.full((70, 67), 69, np.float16)
    expected[[33, 35], :] = expected[:, 5] = np.inf
    assert (gemm(chip, "f16", a, b, *EXTRA) == expected).all()


def i8_extremes(chip):
    a, b = np.full((3, 130), -128, np.int8), np.tile(np.array([-128, 127], np.int8), (130, 1))
    assert gemm(chip, "i8", a, b, *EXTRA).tolist() == [[130 * 16384, -130 * 16256]] * 3


for case in (
    halves_handled_in_pairs,
    rows_off_a_vector_boundary,
    bf16_rounds_to_nearest_even,
    f16_subnormals,
    neighbours_stay_out,
    i8_extremes,
):
    for name in CHIPS:
        print(case.__name__, name, flush=True)
        case(name)
