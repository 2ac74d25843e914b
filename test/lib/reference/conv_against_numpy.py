# The reference's convolutions agree with a sum over the taps in NumPy.
# RUN: rm -rf %t && mkdir %t && cd %t && env PYTHONPATH=%S/Inputs %python %s
import unittest

import numpy as np
from convolutions import TENSORS, compare, describe, whole_numbers
from graphs import normal, random, widen


def by_taps(conv, arrays):
    weights, output = arrays["filter"], arrays["output"]
    padded = np.pad(arrays["input"], [(0, 0)] * 3 + list(zip(conv.before, conv.after, strict=True)))
    sums = {"filter": 0 * weights, "input": 0 * padded, "output": 0 * output}
    for tap in np.ndindex(weights.shape[3:]):
        steps = zip(np.multiply(tap, conv.dilations), conv.strides, output.shape[3:], strict=True)
        window = (..., *(slice(first, first + count * step, step) for first, step, count in steps))
        sums["output"] += np.einsum("gkc,ngc...->ngk...", weights[(..., *tap)], padded[window])
        sums["input"][window] += np.einsum("gkc,ngk...->ngc...", weights[(..., *tap)], output)
        flat = (x.reshape(*x.shape[:3], -1) for x in (output, padded[window]))
        sums["filter"][(..., *tap)] = np.einsum("ngko,ngco->gkc", *flat)
    image = zip(conv.before, arrays["input"].shape[3:], strict=True)
    sums["input"] = sums["input"][(..., *(slice(first, first + size) for first, size in image))]
    return sums


class Convolutions(unittest.TestCase):
    large = describe(2, 2, 19, 21, [37, 41], [3, 4], [2, 3], [1, 2], [1, 0], [2, 3])

    def test_seeded_cases(self):
        compare(by_taps, 24)

    def test_chosen_elements_of_sums_longer_than_a_stretch(self):
        arrays = whole_numbers(self.large, np.float32)
        expected = by_taps(self.large, arrays)
        for name in TENSORS:
            random.integers(0, expected[name].size, 500).tofile("chosen.bin")
            offsets, value, low, high = self.large.kernel(name, arrays).compute("@chosen.bin")
            self.assertEqual(len(offsets), 500)
            for x in value, low, high:
                np.testing.assert_array_equal(x, expected[name].ravel()[offsets])

    def test_bounds_hold_a_sum_in_f32(self):
        arrays = {name: normal(np.float32, *self.large.shapes[name]) for name in TENSORS}
        sums = by_taps(self.large, arrays)
        sizes = by_taps(self.large, {name: abs(widen(x)) for name, x in arrays.items()})
        for name in TENSORS:
            _, _, low, high = self.large.kernel(name, arrays).compute()
            self.assertTrue(np.all((low <= sums[name].ravel()) & (sums[name].ravel() <= high)))
            self.assertTrue(np.all(high - low <= 1e-4 * sizes[name].ravel()))

    def test_a_nan_reaches_only_the_places_of_its_taps(self):
        conv = describe(1, 1, 1, 1, [9], [3], [2], [1], [0], [0])
        arrays = whole_numbers(conv, np.float32)
        arrays["output"][..., 1] = np.nan
        got = conv.kernel("input", arrays).run()[2]
        self.assertEqual(np.flatnonzero(np.isnan(got)).tolist(), [2, 3, 4])


unittest.main()
