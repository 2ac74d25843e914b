"""Seeded convolutions, on which the CPU reference is compared with another implementation."""

from dataclasses import dataclass

import numpy as np
from graphs import Kernel, narrow, random, widen

TENSORS = ["filter", "input", "output"]


@dataclass
class Conv:
    shapes: dict  # Of [G,K,C,F...], [N,G,C,I...] and [N,G,K,O...].
    strides: list
    dilations: list
    before: list
    after: list

    def kernel(self, computes, arrays, shuffle=False):
        """With `shuffle`, the operands lie in memory in some other order."""
        kernel, operands = Kernel(), []
        for array in (arrays[name] for name in TENSORS if name != computes):
            order = random.permutation(array.ndim) if shuffle else np.arange(array.ndim)
            x = kernel.input(array.transpose(order))
            operands.append(kernel.transpose(x, np.argsort(order).tolist()) if shuffle else x)
        geometry = self.strides, self.dilations, self.before
        return kernel.output(kernel.conv(computes, *operands, self.shapes[computes], *geometry))


def describe(n, g, k, c, image, taps, strides, dilations, before, after):
    padded = np.add(image, before) + after
    output = ((padded - (np.subtract(taps, 1) * dilations + 1)) // strides + 1).tolist()
    shapes = {"filter": (g, k, c, *taps), "input": (n, g, c, *image), "output": (n, g, k, *output)}
    return Conv(shapes, strides, dilations, before, after)


def draw(rank):
    while True:
        counts = random.integers(1, [4, 4, 11, 11]).tolist()
        limits = [(1, 24 // rank), (1, 5), (1, 5), (1, 5), (0, 4), (0, 4)]
        conv = describe(*counts, *(random.integers(*limit, rank).tolist() for limit in limits))
        if min(conv.shapes["output"]) > 0:
            return conv


def whole_numbers(conv, dtype):
    return {name: narrow(random.integers(-9, 10, conv.shapes[name]), dtype) for name in TENSORS}


def compare(other, count):
    """`other` takes a Conv and its three tensors in f64, and gives each from the other two."""
    for case in range(count):
        conv = draw(1 + case % 3)
        arrays = whole_numbers(conv, [np.float32, np.float16, np.uint16, np.int8][case % 4])
        expected = other(conv, {name: widen(array) for name, array in arrays.items()})
        for name in TENSORS:
            got = conv.kernel(name, arrays, shuffle=case % 5 > 0).run()[2]
            np.testing.assert_array_equal(got, expected[name], f"the {name} of {conv}")
