"""Stands in for torch_gemm.py. A problem's M says what happens to it."""

import os

from side_by_side import Timed

faulted = False


def start(device):
    return "a script"


def measure(problem, module, rounds):
    global faulted
    if problem.m == 5:
        raise RuntimeError("out of memory\nand some advice")
    faulted |= problem.m == 6
    if faulted:
        raise RuntimeError("illegal address")
    if problem.m == 7:
        os._exit(1)
    return Timed(1.0, {1: 2.0, 2: 8.0, 3: 100.0}[problem.m], problem.m != 3, module.config)


def release():
    if faulted:
        raise RuntimeError("illegal address")
