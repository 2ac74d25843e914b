# Both sides of the benchmarks beside cuBLAS and cuDNN compute the same thing. Gabbro runs on the
# emulator and PyTorch on the CPU, and a list of calls stands in for a CUDA graph.
# REQUIRES: torch
# UNSUPPORTED: sanitizers
# RUN: env PYTHONPATH=%source_dir/utils/benchmarks %torch_python %s %build_dir/lib/libgabbro.so
import argparse
import ctypes
import dataclasses
import itertools
import sys
import types
import unittest
from pathlib import Path
from unittest import mock

import attention_lines
import conv_lines
import gabbro_api
import gemm_lines
import side_by_side
import torch
import torch_attention
import torch_conv
import torch_gemm
import torch_gemm_gemm
import torch_timing
from conv_lines import DIRECTIONS, NCHW, NHWC

device = gabbro_api.Device(gabbro_api.Library(Path(sys.argv[1])), "emu")
options = argparse.Namespace(arch="gfx942", config=None, workspace="infer", atomics="infer")
CONV = conv_lines.Problem("f32", NCHW, 2, 6, 12, 3, (9, 8), (3, 2), (2, 1), (1, 0), (1, 3))


def empty(count, dtype):
    size = count * dtype.itemsize
    return torch.frombuffer((ctypes.c_char * size).from_address(device.allocate(size)), dtype=dtype)


def alternate(graphs, rounds):
    for run, sets in graphs:
        for i in range(sets):
            run(i)
    return [1.0] * len(graphs)


torch_timing.empty, torch_timing.alternate = empty, alternate
torch_timing.capture = lambda run, sets: (run, sets)
torch_timing.MAX_SETS = 2
torch_attention.PEER = torch_attention.SDPBackend.MATH
torch.cuda.current_stream = lambda: types.SimpleNamespace(cuda_stream=None)


def measure(timing, problem, compiled=None):
    return timing.measure(problem, side_by_side.build(device, compiled or problem, options), 1)


class Agreement(unittest.TestCase):
    def test_a_gemm(self):
        problem = gemm_lines.Problem("f16", 2, 33, 20, 70, True, False, True)
        self.assertTrue(measure(torch_gemm, problem).agree)
        wrong = dataclasses.replace(problem, transpose_b=True)
        self.assertFalse(measure(torch_gemm, problem, wrong).agree)

    def test_an_attention(self):
        for transposed in ("k", "qvo"):
            problem = attention_lines.Attention("f16", 2, 4, 2, 33, 50, 16, 16, transposed, True)
            result = measure(torch_attention, problem)
            self.assertTrue(result.agree)
            self.assertEqual(len(result.others), 1)
        wrong = dataclasses.replace(problem, causal=False)
        self.assertFalse(measure(torch_attention, problem, wrong).agree)

    def test_two_gemms(self):
        problem = attention_lines.GemmGemm("f16", 1, 33, 20, 70, 24, "bc")
        self.assertTrue(measure(torch_gemm_gemm, problem).agree)
        wrong = dataclasses.replace(problem, transposed="b")
        self.assertFalse(measure(torch_gemm_gemm, problem, wrong).agree)

    def test_each_layout_and_direction_of_a_convolution(self):
        other = ("g0kc1", "g0nc1", "ngk01")
        for layouts, direction in itertools.product((NCHW, NHWC, other), DIRECTIONS):
            with self.subTest(layouts=layouts, direction=direction):
                problem = dataclasses.replace(CONV, layouts=layouts, direction=direction)
                result = measure(torch_conv, problem)
                self.assertTrue(result.agree)
                self.assertNotIn("f64", str(result.notes))
                self.assertEqual("the peer has NCHW" in result.notes, layouts == other)

    def test_a_wrong_convolution_is_seen(self):
        wrong = dataclasses.replace(CONV, layouts=NHWC)
        self.assertFalse(measure(torch_conv, CONV, wrong).agree)

    def test_an_inexact_peer_is_not_blamed_on_gabbro(self):
        exact = torch_conv.convolve

        def inexact(problem, *tensors):
            return exact(problem, *tensors) * (1 if tensors[0].dtype == torch.float64 else 1.01)

        with mock.patch.object(torch_conv, "convolve", inexact):
            result = measure(torch_conv, CONV)
        self.assertTrue(result.agree)
        self.assertIn("agrees with f64, and not with the peer", result.notes)


unittest.main(argv=sys.argv[:1])
