# The imported graph means what the operations do. The emulator's tests cannot show that, since
# their reference is the imported graph.
# RUN: rm -rf %t && mkdir %t && cd %t && env PYTHONPATH=%S/Inputs %python %s %S
import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
from interpreter import DTYPES, interpret, signature

random = np.random.default_rng(1)
FLOATS, INTEGERS = ["f32", "f16"], ["si8", "ui8", "si32", "ui32"]
COUNT = 64


def data(dtype, count):
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return random.uniform(-1, 1, count).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, count, dtype, endpoint=True)


def check(text, buffers, tolerance, scaled=False):
    _, inputs, outputs = signature(text)
    expected = interpret(text, [t.view(x) for t, x in zip(inputs, buffers, strict=True)])
    command = ["gabbro", "opt", "--gabbro-import-migraphx"]
    graph = subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True)
    buffers = [*buffers, *(np.full(t.size(), 77, t.dtype) for t in outputs)]
    files = [f"{i}.bin" for i in range(len(buffers))]
    for buffer, file in zip(buffers, files, strict=True):
        buffer.tofile(file)
    subprocess.run(["reference-dump", graph.stdout, "run", *files], check=True)
    for i, (t, y) in enumerate(zip(outputs, expected, strict=True), len(inputs)):
        t.view(buffers[i])[...] = y
        relative = tolerance * np.finfo(t.dtype).eps if t.dtype.kind == "f" else 0
        absolute = relative * np.abs(y).max() if scaled else 0
        got = np.fromfile(files[i], t.dtype)
        np.testing.assert_allclose(got, buffers[i], relative, absolute, err_msg=f"{i} of {text}")


def check_operations(operands, *operations):
    """Each operation is (name, operand numbers, result element), with attributes after the name."""
    names = {np.dtype(dtype): name for name, dtype in DTYPES.items()}
    types = [f"!migraphx.shaped<{COUNT}x{names[x.dtype]}, 1>" for x in operands]
    lines, results = [], []
    for i, (operation, taken, element) in enumerate(operations):
        name, _, attributes = operation.partition(" ")
        results.append(f"!migraphx.shaped<{1 if 'reduce' in name else COUNT}x{element}, 1>")
        lines.append(
            f"%r{i} = migraphx.{name} {', '.join(f'%x{j}' for j in taken)} {attributes} : "
            f"{', '.join(types[j] for j in taken)} {'to' if name == 'convert' else '->'} {results[i]}"
        )
    arguments = ", ".join(f"%x{i}: {t}" for i, t in enumerate(types))
    lines.append(
        f"return {', '.join(f'%r{i}' for i in range(len(results)))} : {', '.join(results)}"
    )
    body = "\n".join(lines)
    check(f"func.func @f({arguments}) -> ({', '.join(results)}) {{\n{body}\n}}", operands, 4)


def each(names, taken, element):
    return [(name, taken, element) for name in names.split()]


for element in FLOATS + INTEGERS:
    x, y, z = (data(DTYPES[element], COUNT) for _ in range(3))
    y[y == 0], x[:8] = 1, y[:8]
    operations = [
        *each("add sub mul div greater equal", [0, 1], element),
        *each("abs neg relu", [0], element),
        ("clip", [0, 1, 2], element),
        ("where", [3, 0, 1], element),
        *((f"reduce_{kind} {{axes = [0]}}", [0], element) for kind in ("sum", "max")),
    ]
    if element in FLOATS:
        operations += each("ceil floor erf exp log recip sqrt rsqrt sigmoid tanh", [0], element)
        operations += [("pow", [0, 1], element), ("softmax {axis = 0}", [0], element)]
    if element in FLOATS or "8" in element:
        operations += [("reduce_mean {axes = [-1]}", [0], element)]
    check_operations([x, y, z, data("i1", COUNT) & 1], *operations)

for element in INTEGERS:
    pairs = [*itertools.product([0, 1, 2, 3], [0, 1, 2, 4]), (0, 32), (1, 100), (2, 6)]
    if element.startswith("s"):
        pairs += [(-2, 3), (-1, 33), (-1, 34), (-1, -3), (1, -1), (2, -1), (-3, -2)]
    bases, exponents = np.resize(np.array(pairs, DTYPES[element]), (COUNT, 2)).T.copy()
    check_operations([bases, exponents], ("pow", [0, 1], element))

EDGES = [np.nan, np.inf, -np.inf, 2**31, -(2**31), 2**32, 3e9, 127.9, -128.9, 255.5, -0.9, 2.5, 3.5]
for element in FLOATS + INTEGERS:
    x = data(DTYPES[element], COUNT)
    if element in FLOATS:
        x *= 300
        with np.errstate(over="ignore"):
            x[: len(EDGES)] = EDGES
    scale = np.resize(np.array([1, 0.5, 4], "f4"), COUNT)
    operations = [("convert", [0], to) for to in FLOATS + INTEGERS]
    if element in FLOATS:
        operations += [("quantizelinear", [0, 1], to) for to in INTEGERS]
        operations += [("quantizelinear", [0, 1, 3], "si8"), ("quantizelinear", [0, 1, 4], "ui8")]
    else:
        operations += [("dequantizelinear", taken, "f32") for taken in ([0, 1], [0, 1, 2])]
    zeros = [data(dtype, COUNT) for dtype in (x.dtype, "i1", "u1")]
    check_operations([x, scale, *zeros], *operations)

patterns = [path.read_text() for path in sorted(Path(sys.argv[1]).glob("*.mlir"))]
patterns = [text for text in patterns if "one-kernel.sh" in text]
assert patterns
for text in patterns:
    # The only 32-bit integers that they take are lengths.
    buffers = [
        data(t.dtype, t.size()) % 16 if t.dtype == "i4" else data(t.dtype, t.size())
        for t in signature(text)[1]
    ]
    check(text, buffers, 8, scaled=True)
