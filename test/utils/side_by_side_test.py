# The tables of the benchmarks beside NVIDIA's libraries, and how they go on after a failure.
# A sanitized library cannot be loaded into a plain Python.
# UNSUPPORTED: sanitizers
# RUN: env GABBRO_CUDA_LIBRARY=%mock_cuda MOCK_CUDA_DEVICES=90 PYTHONPATH=%source_dir/utils/benchmarks:%S/Inputs %python %s --library %build_dir/lib/libgabbro.so --markdown
import contextlib
import io
import sys
import unittest
from unittest import mock

import side_by_side
from gemm_lines import Problem


def compare(*sizes):
    """M is 4 for a problem that does not compile. Inputs/scripted_timing.py has the others."""
    problems = [
        Problem("f16", 1, m, 16, 16, config="gabbro1:tile=3x3x3" if m == 4 else None) for m in sizes
    ]
    peer = side_by_side.Peer("Peer", "scripted_timing", "")
    options = side_by_side.create_parser(None).parse_args()
    with contextlib.redirect_stdout(io.StringIO()) as out:
        status = side_by_side.compare(peer, [("list", problems)], options)
    return status, out.getvalue()


class Table(unittest.TestCase):
    def test_the_mean_leaves_out_what_failed_and_says_so(self):
        status, text = compare(1, 2, 3, 4)
        self.assertEqual(status, 1)
        self.assertRegex(text, r"(?s)2\.000 \| agrees \| `gabbro1:.*WRONG.*FAILED")
        self.assertIn("2 of 4 problems failed. Geometric mean of 2 ratios: 4.000", text)
        self.assertEqual(compare(1)[0], 0)

    def test_the_rest_run_after_an_error_a_fault_and_a_crash(self):
        _, text = compare(5, 6, 1, 7, 2)
        self.assertRegex(text, r"(?s)out of memory \|.*illegal address.*agrees.*died.*agrees")
        self.assertIn("3 of 5 problems failed. Geometric mean of 2 ratios: 4.000", text)

    def test_restarts_are_bounded(self):
        with mock.patch.object(side_by_side, "MAX_RESTARTS", 1):
            _, text = compare(6, 6, 1)
        self.assertIn("not run: 2 problems before it left the GPU unusable", text)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
