# What the benchmark of attention and GEMM+GEMM makes of the lines of a list.
# RUN: env PYTHONPATH=%source_dir/utils/benchmarks %python %s
import unittest

from attention_lines import parse_line

SIZES = "-seq_len_q 3 -seq_len_k 2 -head_dim_qk 8 -head_dim_v 4"


def names(line):
    return [str(problem) for problem in parse_line(line, ["f16", "bf16"])]


class Lines(unittest.TestCase):
    def test_both_syntaxes(self):
        line = (
            f"--operation attention -t f16 -transK -num_heads_q 4 -num_heads_kv 2 {SIZES} -causal"
        )
        self.assertEqual(names(line), ["f16 NTNN b1 h4/2 3x2 d8/4 causal"])
        self.assertEqual(parse_line(line, ["f16"])[0].operations, 2 * 4 * (1 + 2 + 2) * 12)
        line = f"-transQ true -with-attn-bias False -split_kv 1 -g 5 {SIZES}"
        self.assertEqual(names(line), [f"{t} TNNN b5 h1 3x2 d8/4" for t in ("f16", "bf16")])
        line = "-t f16 -transB true -transC true -g 2 -m 1 -n 2 -k 3 -gemmO 4"
        self.assertEqual(names(line), ["f16 NTTN 2 of 1x2x3x4"])

    def test_other_lines_are_passed_over(self):
        for line in ("# A comment", "convfp16 -n 1", "-t f16 -m 1 -n 2 -k 3", f"-t i8 {SIZES}"):
            self.assertEqual(names(line), [])

    def test_what_cannot_be_timed_as_written_is_refused(self):
        for flag in ("-return_lse", "-split_kv 2", "-current_seq_len 1", "-causal maybe"):
            with self.assertRaises(ValueError):
                names(f"{SIZES} {flag}")


unittest.main()
