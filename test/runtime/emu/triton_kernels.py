# Kernels from another compiler: Triton's GEMMs and attention, on every chip, against NumPy.
# REQUIRES: triton, test-data
# RUN: rm -rf %t && %triton_python %test_data/tools/triton_peer.py %t --size 256 --heads 1 --repeat 1
# RUN: env PYTHONPATH=%S/Inputs %python %s %t

import json
import sys
from pathlib import Path

import numpy as np
from emulator import CHIPS, launch

SIZE, HEAD = 256, 128
random = np.random.default_rng(1)


def gemm(is_transposed):
    a, b = random.uniform(-1, 1, (2, SIZE, SIZE)).astype(np.float16)
    return [a, b], a.astype(float) @ (b.T if is_transposed else b).astype(float)


def attention():
    q, k, v = random.uniform(-2, 2, (3, SIZE, HEAD)).astype(np.float16)
    weights = np.exp(q.astype(float) @ k.astype(float).T / HEAD**0.5)
    return [q, k, v], weights @ v.astype(float) / weights.sum(1, keepdims=True)


for name, kernel, (inputs, expected) in [
    ("gemm_nt", "gemm", gemm(True)),
    ("gemm_nn", "gemm", gemm(False)),
    ("attention", "attention", attention()),
]:
    for chip in CHIPS:
        stem = Path(sys.argv[1]) / f"{name}.{chip}"
        plan = json.loads(Path(f"{stem}.json").read_text())
        output = np.full(expected.shape, np.nan, np.float16)
        arguments = *inputs, output, 0, 0, 0, 0  # And two null pointers.
        shape = plan["grid"], plan["block"]
        launch(f"{stem}.hsaco", kernel, *shape, *arguments, lds=plan["dynamic_lds_bytes"])
        np.testing.assert_allclose(output, expected, rtol=2**-10, atol=5e-4, err_msg=str(stem))
