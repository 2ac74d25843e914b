"""Times one GEMM through Gabbro and through cuBLAS, as CUDA graphs over the same input sets."""

import math
import statistics
from collections.abc import Callable
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]
from gabbro_api import Module
from gemm_lines import Problem

DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32}
# The largest difference allowed, over the largest magnitude: a few roundings of the type.
TOLERANCES = {"f16": 4e-3, "bf16": 3e-2, "f32": 1e-4, "tf32": 4e-3}
ROTATED_BYTES = 200_000_000  # Of inputs: four times the L2 cache of an H100.
MIN_SETS, MAX_SETS = 4, 128
MIN_REPLAYS, MAX_REPLAYS = 3, 20
ROUND_MILLISECONDS = 10
ALIGNMENT = 256


def empty(count: int, dtype: Any) -> Any:
    return torch.empty(count, dtype=dtype, device="cuda")


class Operand:
    """One tensor of every set, in one allocation, with each at an aligned address."""

    def __init__(self, sets: int, shape: tuple[int, int, int], transposed: bool, dtype: Any):
        g, rows, columns = shape
        count = math.prod(shape)
        stride = -(-count // ALIGNMENT) * ALIGNMENT
        self.storage = empty(sets * stride, dtype)
        self.elements = self.storage.view(sets, stride)[:, :count]
        stored = (g, columns, rows) if transposed else shape
        views = (elements.view(stored) for elements in self.elements)
        views = (view.transpose(1, 2) if transposed else view for view in views)
        self.sets = [view[0] if g == 1 else view for view in views]


def capture(run: Callable[[int], object], sets: int) -> Any:
    """A graph that runs each set once. The run before it lets cuBLAS allocate and load."""
    run(0)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    try:
        for i in range(sets):
            run(i)
    finally:
        graph.capture_end()
    return graph


def replay(graph: Any, count: int) -> list[float]:
    """The milliseconds of `count` replays. An untimed one leads, so that the GPU never idles."""
    events = [torch.cuda.Event(enable_timing=True) for _ in range(count + 1)]
    for event in events:
        graph.replay()
        event.record()
    events[-1].synchronize()
    return [events[i].elapsed_time(events[i + 1]) for i in range(count)]


def alternate(graphs: list[Any], rounds: int) -> list[float]:
    """The median milliseconds of each graph. They take turns at going first."""
    slowest = max(replay(graph, 1)[0] for graph in graphs)
    count = min(max(round(ROUND_MILLISECONDS / slowest), MIN_REPLAYS), MAX_REPLAYS)
    times: list[list[float]] = [[] for _ in graphs]
    order = list(range(len(graphs)))
    for _ in range(rounds):
        for i in order:
            times[i] += replay(graphs[i], count)
        order.reverse()
    return [statistics.median(each) for each in times]


def difference(ours: Operand, theirs: Operand) -> float:
    """The largest over every set, relative to the largest magnitude. NaN if any element is."""
    expected = theirs.elements.float()
    return float((ours.elements.float() - expected).abs().max() / expected.abs().max())


def measure(problem: Problem, module: Module, rounds: int) -> tuple[float, float, bool]:
    """Gabbro's and cuBLAS's microseconds, and whether the results of the timed runs agree."""
    g, m, n, k, dtype = problem.g, problem.m, problem.n, problem.k, DTYPES[problem.type]
    sets = min(max(ROTATED_BYTES // (g * (m + n) * k * dtype.itemsize), MIN_SETS), MAX_SETS)
    a = Operand(sets, (g, m, k), problem.transpose_a, dtype)
    b = Operand(sets, (g, k, n), problem.transpose_b, dtype)
    ours, theirs = (Operand(sets, (g, m, n), problem.transpose_c, dtype) for _ in range(2))
    workspaces = [empty(size, torch.uint8).fill_(0xFF) for size in module.workspace_bytes]
    a.storage.normal_()
    b.storage.normal_()
    torch.backends.cuda.matmul.allow_tf32 = problem.tf32

    def run_gabbro(i: int) -> None:
        tensors = [a.sets[i], b.sets[i], ours.sets[i], *workspaces]
        module.launch([t.data_ptr() for t in tensors], torch.cuda.current_stream().cuda_stream)

    def run_cublas(i: int) -> None:
        (torch.mm if g == 1 else torch.bmm)(a.sets[i], b.sets[i], out=theirs.sets[i])

    graphs = [capture(run_gabbro, sets), capture(run_cublas, sets)]
    ours.storage.fill_(math.nan)
    our_time, their_time = (1e3 * time / sets for time in alternate(graphs, rounds))
    agree = difference(ours, theirs) <= TOLERANCES["tf32" if problem.tf32 else problem.type]
    return our_time, their_time, agree


def start(device: int) -> str:
    """Moves to a stream that can be captured, and returns the peer's description."""
    torch.cuda.set_device(device)
    torch.cuda.set_stream(torch.cuda.Stream())
    torch.manual_seed(1)
    return f"cuBLAS through PyTorch {torch.__version__}"
