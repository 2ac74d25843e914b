# Bad input gets one line that names the cause, status 1, and no output file.
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
import subprocess
from pathlib import Path

import numpy as np

PROBLEM = "--arch gfx942 -t f16 -m 6 -n 5 -k 4"
OBJECT = "k.hsaco --manifest k.json"


def gabbro(command):
    return subprocess.run(["gabbro", *command.split()], capture_output=True, text=True)


def refused(flags, cause, output="--output c.npy"):
    before = set(Path().iterdir())
    result = gabbro(f"run {output} {flags}")
    lines = [line for line in result.stderr.splitlines() if not line.startswith("device: ")]
    assert result.returncode == 1 and len(lines) == 1 and cause in lines[0], (flags, result)
    assert not result.stdout and set(Path().iterdir()) == before, (flags, result)


gabbro(f"compile {PROBLEM} -o k.hsaco --manifest k.json").check_returncode()
gabbro(f"gen {PROBLEM} -ph -o host.mlir").check_returncode()
np.save("a.npy", np.ones((6, 4), np.float16))
np.save("b.npy", np.ones((4, 5), np.float16))
np.savez("a.npz", np.ones((6, 4), np.float16))
good = Path("a.npy").read_bytes()
code = Path("k.hsaco").read_bytes()

for array, cause in [
    (np.ones((6, 5), np.float16), "bad.npy: it has 30 elements, but 'a' has 24"),
    (np.ones((0, 4), np.float16), "it has 0 elements"),
    (np.ones((6, 4)), "it holds float64, but 'a' is f16 and needs float16"),
    (np.ones((6, 4), np.uint16), "it holds uint16"),
    (np.ones((6, 4), object), "it holds |O"),
    (np.ones(24, [("x", np.float16)]), "records"),
]:
    np.save("bad.npy", array)
    refused(f"{OBJECT} --input bad.npy --input b.npy", cause)

for content, cause in [
    (b"", "cut short"),
    (b"1,2,3,4\n5,6,7,8\n", "not a .npy file"),
    (Path("a.npz").read_bytes(), ".npz"),
    (good[:40], "its header has 30 of 118 bytes"),
    (good[:-1], "its data has 47 of 48 bytes"),
    (good + b"\0", "more bytes follow its 24 elements"),
    (good[:6] + b"\x04" + good[7:], "version 4"),
    (good[:6] + b"\x02\x00\xff\xff\xff\xff", "the limit is 65536"),
    (good.replace(b"(6, 4)", b"(-6,4)"), "header is damaged"),
    (good.replace(b"'shape'", b"'shapf'"), "header is damaged"),
    (good.replace(b"(6, 4), }" + b" " * 20, b"(6, 4" + b"0" * 20 + b"), }"), "overflows"),
]:
    Path("bad.npy").write_bytes(content)
    refused(f"{OBJECT} --input bad.npy --input b.npy", cause)

for size in [0, 3, 100, len(code) // 2, len(code) - 1]:
    Path("cut.hsaco").write_bytes(code[:size])
    refused("cut.hsaco --manifest k.json", "cut.hsaco")

for flags, cause in [
    (f"{OBJECT} --input a.npy", "the kernel has 2 inputs (a, b), but --input names 1 file"),
    (f"{OBJECT} --output d.npy", "the kernel has 1 output (c), but --output names 2 files"),
    (f"{OBJECT} --input a.npy --input missing.npy", "missing.npy: No such file"),
    (f"{OBJECT} --input a.npy --input .", "Is a directory"),
    (f"{OBJECT} --input a.npy --input b.npy --seed 2", "--seed has nothing to choose"),
    (f"{OBJECT} --verify", "--verify needs the problem"),
    (f"{OBJECT} {PROBLEM}", "only with --verify"),
    (f"{OBJECT} {PROBLEM} -m 7 --verify", "'a' is 48 bytes of f16 in the kernel, but 56 of f16"),
    (f"{OBJECT} {PROBLEM} --dynamic-m --verify", "takes 3 arguments, but the problem has 4"),
    (f"{OBJECT} --arch gfx90a", "--arch is gfx90a, but the manifest says gfx942"),
    (f"{OBJECT} --mfma=off", "--mfma cannot be used with a code object"),
    (f"{OBJECT} --sample 2", "--sample cannot be used with a code object"),
    (f"{OBJECT} --device tpu", "tpu"),
    (f"{OBJECT} --scalar m=3", "no scalar argument named 'm'"),
    ("k.hsaco", "needs --manifest"),
    ("k.hsaco --manifest host.mlir", "host.mlir"),
    ("--manifest k.json", "without its code object"),
    (f"{PROBLEM} --reference host.mlir", "--reference is for a code object"),
    (f"{PROBLEM} --sample 0", "--sample"),
    (f"{PROBLEM} --dynamic-m --scalar m=7", "--scalar m=7: 7 is too large; the most is 6"),
    (f"{PROBLEM} --dynamic-m --scalar m", "expected NAME=VALUE"),
    ("host.mlir", "--output cannot be used with a module that has its own host code"),
    ("--problems list.txt", "--output cannot be used with --problems"),
]:
    refused(flags, cause)

refused(OBJECT, "missing/c.npy", output="--output missing/c.npy")
refused(f"{PROBLEM} --verify", "cannot share stdout", output="--output -")
