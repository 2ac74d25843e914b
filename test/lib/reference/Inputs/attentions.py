"""Attention problems as graphs, seeded ones among them, and what their masks and scores are."""

from dataclasses import dataclass, field

import numpy as np
from graphs import TYPES, Kernel, narrow, normal, random, widen

BF16 = np.uint16


def rounded(x, dtype):
    return widen(narrow(x, dtype)).astype(x.dtype)


@dataclass
class Attention:
    dtype: type = np.float16
    queries: int = 64
    keys: int = 256
    depth: int = 64
    columns: int = 32
    groups: int = 1
    heads: int = 1  # Of keys and values,
    sharing: int = 1  # each of which serves this many heads of queries.
    scale: float = 1
    causal: str = ""
    window: int = 0
    splits: int = 1
    extras: tuple = ()  # Of "scale", "bias", "last" and "offsets".
    rounds_scores: bool = False
    example: tuple = ()  # For "last".
    arrays: dict = field(default_factory=dict, repr=False)

    def __post_init__(self):
        self.batches = self.groups * self.heads * self.sharing
        self.float = np.float16 if self.dtype == np.int8 else self.dtype
        stored = self.groups * self.heads, self.keys
        drawn = {
            "q": normal(self.dtype, self.batches, self.queries, self.depth),
            "k": normal(self.dtype, *stored, self.depth),
            "v": normal(self.float, *stored, self.columns),
        }
        if self.dtype == np.int8:
            drawn |= {"zero": normal(np.int8, 1, 1, 1), "step": normal(np.float16, 1, 1, 1)}
        for name in self.extras:
            if name in ("last", "offsets"):
                drawn[name] = random.integers(-3, self.keys + 3, self.groups, np.int32)
            else:
                drawn[name] = normal(self.float, self.batches, self.queries, self.keys)
        self.arrays = drawn | self.arrays

    def map_scores(self, kernel, product, inputs):
        operands, body = [product], []

        def take(x):
            operands.append(x)
            return f"%x{len(operands) - 1}"

        def emit(text):
            body.append(f"%t{len(body)} = arith.{text}")
            return f"%t{len(body) - 1}"

        def take_float(x):
            element = kernel.types[x][1]
            return take(x) if element == "f32" else emit(f"extf {take(x)} : {element} to f32")

        x = "%x0"
        if self.dtype == np.int8:
            shape = kernel.types[product][0]
            zero = emit(f"extsi {take(kernel.repeat(inputs['zero'], shape))} : i8 to i32")
            x = emit(f"sitofp {emit(f'subi {x}, {zero} : i32')} : i32 to f32")
            x = emit(f"mulf {x}, {take_float(kernel.repeat(inputs['step'], shape))} : f32")
        for name, operation in ("scale", "mulf"), ("bias", "addf"):
            if name in inputs:
                x = emit(f"{operation} {x}, {take_float(inputs[name])} : f32")
        if self.rounds_scores:
            x = emit(f"extf {emit(f'truncf {x} : f32 to f16')} : f16 to f32")
        if not body:
            return product
        return kernel.map(operands, "f32", *body[:-1], body[-1].replace(x, "%y", 1))

    def kernel(self, result=0, element=None):
        """With the sums as its output, or the log-sum-exp if `result` is 1."""
        kernel = Kernel()
        inputs = {name: kernel.input(array) for name, array in self.arrays.items()}
        if self.example:
            numbers = ", ".join(map(str, self.example))
            index = list(inputs).index("last")
            kernel.parameters[index] += f" {{gabbro.example = array<i64: {numbers}>}}"
        k = kernel.repeat(kernel.transpose(inputs["k"], [0, 2, 1]), [self.sharing, 1, 1])
        scores = self.map_scores(kernel, kernel.gemm(inputs["q"], k), inputs)
        v = kernel.repeat(inputs["v"], [self.sharing, 1, 1])
        lists = {name: inputs[name] for name in ("last", "offsets") if name in inputs}
        attributes = [f"scale = {self.scale:.9e} : f32"]
        attributes += [f'causal = "{self.causal}"'] if self.causal else []
        attributes += [f"window = {self.window}"] if self.window else []
        x = kernel.attention(scores, v, lists, attributes, self.splits)[result]
        return kernel.output(kernel.convert(x, element or TYPES[np.dtype(self.float).name]))

    def fit(self, purpose="testing"):
        self.arrays = dict(zip(self.arrays, self.kernel().run(mode=purpose)[:-1], strict=True))
        return self

    def expanded(self, name):
        return widen(self.arrays[name]).repeat(self.sharing, 0)

    def entries(self, name, default):
        if name not in self.arrays:
            return default
        return (
            self.arrays[name].astype(int).repeat(self.batches // self.groups)[:, None, None, None]
        )

    def visible(self):
        """Whether [batch, split, query, key] is seen."""
        split, i, j = np.ogrid[: self.splits, : self.queries, : self.keys]
        last = np.clip(self.entries("last", self.keys), -1, self.keys - 1)
        share = np.maximum(-(-(last + 1) // 32 // self.splits), 1) * 32
        seen = (j <= last) & (j // share == split)
        if self.window:
            seen = seen & (j >= last - self.window)
        if self.causal:
            corner = last + 1 - self.queries if self.causal == "bottom_right" else 0
            seen = seen & (j <= i + self.entries("offsets", corner))
        return np.broadcast_to(seen, (self.batches, self.splits, self.queries, self.keys))

    def scores(self, dtype=np.float64):
        """Before `scale`, computed in `dtype`."""
        given = {name: widen(array).astype(dtype) for name, array in self.arrays.items()}
        x = given["q"] @ given["k"].repeat(self.sharing, 0).transpose(0, 2, 1)
        x = (x - given.get("zero", 0)) * given.get("step", 1)
        x = x * given.get("scale", 1) + given.get("bias", 0)
        return rounded(x, np.float16) if self.rounds_scores else x


def draw(case, **fixed):
    def maybe(choice):
        return choice if random.integers(2) else type(choice)()

    sizes = random.integers(1, [80, 300, 70, 40, 3, 3, 4]).tolist()
    extras = [name for name in ("scale", "bias", "last") if random.integers(3) == 0]
    causal = maybe(str(random.choice(["top_left", "bottom_right"])))
    options = {
        "scale": float(np.float32(maybe(random.uniform(0.02, 3)) or 1)),
        "causal": causal,
        "window": maybe(int(random.integers(1, 100))) if "last" in extras else 0,
        "splits": maybe(int(random.integers(2, 6))) or 1,
        "extras": extras + (maybe(["offsets"]) if causal else []),
        "rounds_scores": case % 5 == 4,
    }
    return Attention([np.float32, np.float16, BF16, np.int8][case % 4], *sizes, **options | fixed)


def compare(other, count):
    """`other` gives an Attention's sums and log-sum-exp in f64, by batch, split and query."""
    for case in range(count):
        problem = draw(case, rounds_scores=False).fit("ordinary")
        for name in {"last", "offsets"} & set(problem.extras):  # Also out of range.
            problem.arrays[name] = random.integers(-9, problem.keys + 9, problem.groups, np.int32)
        for result, expected in enumerate(other(problem)):
            got = problem.kernel(result, "f32").run()[-1].reshape(expected.shape)
            np.testing.assert_allclose(got, expected, 1e-5, 1e-5, False, str(problem))
