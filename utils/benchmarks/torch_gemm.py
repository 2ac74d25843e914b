"""Times one GEMM through Gabbro and through cuBLAS, as CUDA graphs over the same input sets."""

import math
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]
import torch_timing
from gabbro_api import Module
from gemm_lines import Problem
from side_by_side import Timed
from torch_timing import DTYPES, TOLERANCES, Operand, difference

release = torch_timing.release


class Matrix(Operand):
    def __init__(self, sets: int, shape: tuple[int, int, int], transposed: bool, dtype: Any):
        super().__init__(sets, math.prod(shape), dtype)
        g, rows, columns = shape
        stored = (g, columns, rows) if transposed else shape
        views = (elements.view(stored) for elements in self.elements)
        views = (view.transpose(1, 2) if transposed else view for view in views)
        self.sets = [view[0] if g == 1 else view for view in views]


def measure(problem: Problem, module: Module, rounds: int) -> Timed:
    g, m, n, k, dtype = problem.g, problem.m, problem.n, problem.k, DTYPES[problem.type]
    sets = torch_timing.count_sets(g * (m + n) * k * dtype.itemsize)
    a = Matrix(sets, (g, m, k), problem.transpose_a, dtype)
    b = Matrix(sets, (g, k, n), problem.transpose_b, dtype)
    ours, theirs = (Matrix(sets, (g, m, n), problem.transpose_c, dtype) for _ in range(2))
    a.storage.normal_()
    b.storage.normal_()
    torch.backends.cuda.matmul.allow_tf32 = problem.tf32

    def run_cublas(i: int) -> None:
        (torch.mm if g == 1 else torch.bmm)(a.sets[i], b.sets[i], out=theirs.sets[i])

    our_time, their_time = torch_timing.race(module, [a, b, ours], ours, [run_cublas], rounds)
    tolerance = TOLERANCES["tf32" if problem.tf32 else problem.type]
    agree = difference(ours.elements, theirs.elements) <= tolerance
    return Timed(our_time, their_time, agree, module.config)


def start(device: int) -> str:
    return f"cuBLAS through {torch_timing.start(device)}"
