"""Seeded products of products, on which the CPU reference is compared with something else."""

import numpy as np
from convolutions import draw
from graphs import TYPES, Kernel, narrow, random, widen

FLOATS = [np.float32, np.float16, np.uint16]


def finish(kernel, inner, c, relu):
    element = TYPES[c.dtype.name]
    if relu:
        body = "%zero = arith.constant 0.0 : f32", "%y = arith.maximumf %x0, %zero : f32"
        inner = kernel.map([inner], "f32", *body)
    return kernel.output(kernel.gemm(kernel.convert(inner, element), kernel.input(c)))


def gemm_gemm(a, b, c, relu=False):
    kernel = Kernel()
    return finish(kernel, kernel.gemm(kernel.input(a), kernel.input(b)), c, relu)


def conv_gemm(conv, weights, image, c, relu):
    kernel, shape = Kernel(), conv.shapes["output"]
    operands = kernel.input(weights), kernel.input(image)
    x = kernel.conv("output", *operands, shape, conv.strides, conv.dilations, conv.before)
    x = kernel.transpose(x, [1, 0, 3, 4, 2])
    x = kernel.reshape(x, [shape[1], shape[0] * shape[3] * shape[4], shape[2]])
    return finish(kernel, x, c, relu)


def compare(multiply, convolve, count):
    """Both functions work in f64. The sums are whole numbers that f32 holds, and 16 bits do not."""
    for case in range(count):
        dtype, relu = FLOATS[case % 3], case % 4 < 2

        def whole(limit, *shape, dtype=dtype):
            return narrow(random.integers(-limit, limit + 1, shape), dtype)

        if case % 2:
            g, m, k, n = random.integers(1, [3, 300, 40, 300]).tolist()
            a, b, c = whole(40, g, m, k), whole(40, g, k, n), whole(3, g, n, 1 + case)
            kernel, inner = gemm_gemm(a, b, c, relu), multiply(widen(a), widen(b))
        else:
            conv = draw(2)
            g, n = conv.shapes["filter"][:2]
            a, b = (whole(40, *conv.shapes[name]) for name in ("filter", "input"))
            c = whole(3, g, n, 1 + case)
            kernel = conv_gemm(conv, a, b, c, relu)
            inner = convolve(conv, widen(a), widen(b)).transpose(1, 0, 3, 4, 2).reshape(g, -1, n)
        inner = widen(narrow(np.maximum(inner, 0) if relu else inner, dtype))
        np.testing.assert_array_equal(kernel.run()[-1], multiply(inner, widen(c)))
