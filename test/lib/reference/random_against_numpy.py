"""NumPy's f32 results for random graphs lie within the CPU reference's bounds, which are tight.

Longer runs take the number of graphs as an argument.
"""

# RUN: rm -rf %t && mkdir %t && cd %t && env PYTHONPATH=%S/Inputs %python %s 18

import random
import sys

import numpy as np
from graphs import Kernel, normal, widen
from random_graphs import RandomGraph


def check_random(seed):
    """The share of the first output whose bounds are within 2% of its largest element."""
    graph = RandomGraph(random.Random(seed), ["none", "gemm", "chain"][seed % 3])
    _, places, expected = graph.expected[0]
    offsets, value, low, high = graph.compute()
    np.testing.assert_array_equal(offsets, np.sort(places))
    expected = expected[np.argsort(places)]
    inside = ((low <= expected) & (expected <= high)) | (np.isnan(value) & np.isnan(expected))
    assert np.all(inside | (high - low == np.inf)), f"seed {seed}:\n{graph.text()}"
    places[::3].tofile("chosen.bin")
    chosen, chosen_value, _, _ = graph.compute("@chosen.bin")
    np.testing.assert_allclose(chosen_value, value[np.searchsorted(offsets, chosen)], 1e-6)
    return np.mean(~(high - low > 0.02 * np.max(abs(value))))


def check_doubts():
    """Sums of 1 and 2^-30 are uncertain, so what turns on their last bit may go either way."""
    a = np.array([[[1, 2**-30]]], np.float32)
    for element, body, bounds in [
        ("f32", ["%y = math.floor %x0 : f32"], (0, 1)),
        ("i8", ["%y = arith.fptoui %x0 : f32 to i8"], (0, 1)),
        ("f32", ["%0 = math.log %x0 : f32", "%y = math.sqrt %0 : f32"], (-np.inf, np.inf)),
    ]:
        kernel = Kernel()
        x = kernel.gemm(kernel.input(a), kernel.input(np.ones((1, 2, 1), np.float32)))
        _, _, low, high = kernel.output(kernel.map([x], element, *body)).compute()
        assert (low, high) == bounds, (body, low, high)


def check_fitting():
    """Test data stays where a root is defined, and where an exponential is finite."""
    for function in ["sqrt", "exp"]:
        kernel = Kernel()
        a, b = (kernel.input(3 * normal(np.float16, 1, 40, 40)) for _ in range(2))
        kernel.output(kernel.map([kernel.gemm(a, b)], "f32", f"%y = math.{function} %x0 : f32"))
        kernel.arrays = kernel.run(mode="testing")
        assert np.mean(np.isfinite(widen(kernel.run()[2]))) > 0.95, function


with np.errstate(all="ignore"):
    tight = np.mean([check_random(seed) for seed in range(int(sys.argv[1]))])
assert tight > 0.85, tight
check_doubts()
check_fitting()
