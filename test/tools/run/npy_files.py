# Arrays go in and come out as NumPy sees them, however NumPy stored them.
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
import subprocess

import numpy as np

random = np.random.default_rng(1)
a, b = random.integers(-5, 6, (2, 7, 9)), random.integers(-5, 6, (2, 9, 3))


def gabbro(command):
    return subprocess.run(["gabbro", *command.split()], check=True, stdout=subprocess.PIPE).stdout


def compile_gemm(flags):
    gabbro(f"compile --arch gfx942 -g 2 -m 7 -n 3 -k 9 {flags} -o k.hsaco --manifest k.json")


def run(*inputs, version=None, flags=""):
    for name, array in zip("ab", inputs, strict=False):
        with open(f"{name}.npy", "wb") as file:
            np.lib.format.write_array(file, array, version)
        flags += f" --input {name}.npy"
    gabbro(f"run k.hsaco --manifest k.json --output c.npy {flags}")
    return np.load("c.npy")


def check(got, expected):
    assert got.dtype == expected.dtype and got.shape == expected.shape, (got.dtype, got.shape)
    np.testing.assert_array_equal(got, expected)


def bf16(x):
    return (x.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)


compile_gemm("-t f16 -out_datatype f32")
x, y, expected = a.astype(np.float16), b.astype(np.float16), (a @ b).astype(np.float32)
for version in [(1, 0), (2, 0), (3, 0)]:
    check(run(x, y, version=version), expected)
check(run(x.ravel(), y.reshape(6, 1, 9)), expected)
check(run(np.asfortranarray(x), y.astype(">f2")), expected)

check(run(flags="--seed 1"), run())
assert not np.array_equal(run(flags="--seed 2"), run())

compile_gemm("-t f32")
check(run(np.asfortranarray(a.astype(">f4")), b.astype(np.float32)), expected)
compile_gemm("-t bf16")
check(run(bf16(a), bf16(b).view("V2")), bf16(a @ b))
compile_gemm("-t i8 --dynamic-m")
x, y = a[:, :4].astype(np.int8), b.astype(np.int8)
check(run(x, y, flags="--scalar m=4"), (a[:, :4] @ b).astype(np.int32))

# Data that is not the verifier's own is held to the bound for inexact sums.
np.save("a.npy", random.standard_normal((40, 300), np.float32))
np.save("b.npy", random.standard_normal((300, 20), np.float32))
verdict = gabbro("run --arch gfx942 -m 40 -n 20 -k 300 --input a.npy --input b.npy --verify")
assert verdict.startswith(b"PASS: 800 elements of c checked; the worst is c[0, "), verdict

# What a sample leaves unwritten comes back as 0xFF.
gabbro("run --arch gfx942 -t f16 -m 900 -n 900 -k 8 --sample 2 --output c.npy")
written = np.load("c.npy")[0].view(np.uint16) != 0xFFFF
assert written[0, 0] and written[-1, -1] and not written[0, -1] and not written[-1, 0]
