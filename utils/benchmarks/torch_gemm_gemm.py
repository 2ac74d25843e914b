"""Times one GEMM+GEMM through Gabbro and as two cuBLAS calls, as CUDA graphs over the same sets."""

import torch  # type: ignore[import-not-found, unused-ignore]
import torch_gemm
import torch_timing
from attention_lines import GemmGemm
from gabbro_api import Module
from side_by_side import Timed
from torch_gemm import Matrix
from torch_timing import DTYPES, TOLERANCES, difference

start, release = torch_gemm.start, torch_gemm.release


def measure(problem: GemmGemm, module: Module, rounds: int) -> Timed:
    g, m, n, k, o = problem.batch, problem.m, problem.n, problem.k, problem.o
    dtype = DTYPES[problem.type]
    sets = torch_timing.count_sets(g * (m * k + k * n + n * o) * dtype.itemsize)
    a, b, c, ours, theirs = (
        Matrix(sets, (g, *shape), name in problem.transposed, dtype)
        for name, shape in zip("abcoo", ((m, k), (k, n), (n, o), (m, o), (m, o)), strict=True)
    )
    between = Matrix(1, (g, m, n), False, dtype).sets[0]  # The sets share it, as a workspace.
    a.storage.normal_()
    b.storage.normal_(std=k**-0.5)
    c.storage.normal_(std=n**-0.5)
    torch.backends.cuda.matmul.allow_tf32 = False
    multiply = torch.mm if g == 1 else torch.bmm

    def run_cublas(i: int) -> None:
        multiply(a.sets[i], b.sets[i], out=between)
        multiply(between, c.sets[i], out=theirs.sets[i])

    our_time, their_time = torch_timing.race(module, [a, b, c, ours], ours, [run_cublas], rounds)
    agree = difference(ours.elements, theirs.elements) <= TOLERANCES[problem.type]
    return Timed(our_time, their_time, agree, module.config)
