"""Times one convolution through Gabbro and through cuDNN, as CUDA graphs over the same values."""

import math
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]
import torch_timing
from conv_lines import NCHW, NHWC, Problem
from gabbro_api import Module
from side_by_side import Timed
from torch_timing import DTYPES, TOLERANCES, Operand, difference

MAX_SETS = 32
WRITTEN = {"forward": 2, "data": 1, "weight": 0}  # Of the filter, the input and the output.

release = torch_timing.release


class Tensor(Operand):
    """`values` holds every set, with its dimensions in NCHW's order whatever the layout."""

    def __init__(self, sets: int, extents: dict[str, int], layout: str, dtype: Any):
        super().__init__(sets, math.prod(extents.values()), dtype)
        self.extents, self.layout = extents, layout
        stored = self.elements.view(sets, *(extents[d] for d in layout))
        self.values = stored.permute(0, *(1 + layout.index(d) for d in extents))

    def for_torch(self) -> list[Any]:
        """Each set with the groups among the channels, and the strides that PyTorch expects of
        the layout, also in dimensions of 1."""
        a, b, c, h, w = self.extents.values()
        outer, channels = (a, b * c) if "n" in self.extents else (a * b, c)
        if self.layout in NCHW:
            return [each.view(outer, channels, h, w) for each in self.elements]
        return [each.view(outer, h, w, channels).permute(0, 3, 1, 2) for each in self.elements]


def geometry(problem: Problem) -> tuple[Any, ...]:
    """The arguments that PyTorch's convolutions take after the bias."""
    return problem.stride, problem.padding, problem.dilation, False, (0, 0), problem.groups


def convolve(problem: Problem, weight: Any, image: Any, output: Any) -> Any:
    """The tensor that the direction writes. Its argument gives only the shape and the layout."""
    if problem.direction == "forward":
        return torch.convolution(image, weight, None, *geometry(problem))
    mask = (problem.direction == "data", problem.direction == "weight", False)
    gradients = torch.ops.aten.convolution_backward(
        output, image, weight, None, *geometry(problem), mask
    )
    return gradients[mask.index(True)]


def convolve_in_f64(problem: Problem, tensors: list[Any]) -> Any:
    torch.backends.cudnn.enabled = False
    try:
        return convolve(problem, *(tensor.double().contiguous() for tensor in tensors))
    finally:
        torch.backends.cudnn.enabled = True


def backend(problem: Problem, weight: Any, image: Any) -> str:
    """What PyTorch gives the convolution to, in any direction."""
    return str(torch._C._select_conv_backend(image, weight, None, *geometry(problem)).name)


def measure(problem: Problem, module: Module, rounds: int) -> Timed:
    dtype, written, extents = DTYPES[problem.type], WRITTEN[problem.direction], problem.extents
    size = sum(math.prod(each.values()) for each in extents) * dtype.itemsize
    sets = min(torch_timing.count_sets(size), MAX_SETS)
    shared = next((each for each in (NCHW, NHWC) if problem.lies_as(each)), None)
    ours, theirs = (
        [Tensor(sets, *each, dtype) for each in zip(extents, layouts, strict=True)]
        for layouts in (problem.layouts, shared or NCHW)
    )
    for our, their in zip(ours, theirs, strict=True):
        their.storage.normal_()
        our.values.copy_(their.values)
    arguments = [list(each) for each in zip(*(t.for_torch() for t in theirs), strict=True)]
    results: list[Any] = [None] * sets  # Kept, so that each set writes to memory of its own.

    def run_cudnn(i: int) -> None:
        results[i] = convolve(problem, *arguments[i])

    def agrees() -> bool:
        for tensors, result in zip(arguments, results, strict=True):
            tensors[written].copy_(result)
        return difference(ours[written].values, theirs[written].values) <= TOLERANCES[problem.type]

    our_time, their_time = torch_timing.race(module, ours, ours[written], [run_cudnn], rounds)
    notes = [] if shared else ["the peer has NCHW"]
    if (name := backend(problem, *arguments[0][:2])) != "Cudnn":
        notes.append(f"the peer is PyTorch's {name}")
    if not (agree := agrees()):
        # The fastest algorithm may be an inexact one, such as Winograd's.
        for i in range(sets):
            results[i] = convolve_in_f64(problem, arguments[i]).to(dtype)
        if agree := agrees():
            notes.append("agrees with f64, and not with the peer")
    return Timed(our_time, their_time, agree, module.config, notes)


def start(device: int) -> str:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    pytorch = torch_timing.start(device)
    return f"cuDNN {torch.backends.cudnn.version()} through {pytorch}"
