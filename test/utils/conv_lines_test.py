# The benchmarks read a convolution's line as the program does, and refuse what they cannot time.
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: env PYTHONPATH=%source_dir/utils/benchmarks %python %s
import re
import subprocess
import unittest
from pathlib import Path

from conv_lines import read_problems

SIZES = "-n 2 -c 6 -H 9 -W 8 -k 12 -y 3 -x 2 -p 1 -q 0 -u 2 -v 1 -l 1 -j 3"
FLAGS = "-batchsize 2 -in_channels 6 -out_channels 12 -in_h 9 -in_w=8 -fil_h 3 -fil_w 2"


def read(*lines):
    Path("list.txt").write_text("\n".join(lines))
    return read_problems(Path("list.txt"), ["f16"])


def compiled(lines, folder):
    listing = Path(f"{folder}.txt")
    listing.write_text("\n".join(lines))
    command = ["gabbro", "compile", "--arch", "sm_80", "--problems", listing, "-o", folder]
    subprocess.run(command, check=True)
    return [path.read_text() for path in sorted(Path(folder).glob("*.ptx"))]


class Lists(unittest.TestCase):
    def test_a_line_gives_the_kernels_that_the_program_makes_of_it(self):
        lines = [
            f"convfp16 -F 5 -f G0NC1 -I G0NC1 -O NGC01 {SIZES} -g 3",
            f"convfp16 -F 2 -f NHWC -I NHWC -O NHWC {SIZES} -g 2 -m conv -t 1",
            f"--operation conv_bwd_data -t f16 -fil_layout kyxc -in_layout nhwgc {FLAGS} -g 2",
        ]
        problems, _ = read(*lines)
        self.assertEqual([p.direction for p in problems], ["forward", "weight", "data", "data"])
        rewritten = [" ".join(problem.flags()) for problem in problems]
        self.assertEqual(compiled(rewritten, "ours"), compiled(lines, "theirs"))

    def test_other_operations_are_passed_over_and_other_types_counted(self):
        problems, left_out = read(
            "--operation gemm -t f16 -transB -m 1 -n 2 -k 3 # A comment.",
            f"convint8 -F 1 -f NCHW -I NCHW -O NCHW {SIZES} -g 1",
            f"convfp16 -F 1 -f NHWC -I NHWC -O NHWC {SIZES} -g 1",
            f"convfp16 -F 1 -f NHWC -I NHWC -O NHWC {SIZES} -g 2",
        )
        names = [
            "f16 NHWC 2x6x9x8 k12 3x2 s2x1 p1x0 d1x3",
            "f16 gk01c/ng01c/ng01k 2x6x9x8 k12 3x2 s2x1 p1x0 d1x3 g2",
        ]
        self.assertEqual((list(map(str, problems)), left_out), (names, {"i8": 1}))

    def test_what_cannot_be_timed_as_written_is_refused(self):
        for line, cause in {
            f"convfp16 -F 1 {SIZES}": "-f is missing",
            f"-F 1 {SIZES}": "a convolution needs --operation",
            f"convfp8 -F 1 {SIZES}": "unknown type 'convfp8'",
            f"--operation conv {FLAGS} -padding_h_l 1": "the benchmarks do not take -padding_h_l",
            f"--operation conv {FLAGS} -in_layout ngc012": "-in_layout is 'ngc012'",
            f"--operation conv {FLAGS} -g 0": "-g is '0'",
            f"--operation conv {FLAGS} -g 4": "4 groups do not divide",
            f"--operation conv {FLAGS} -dilation_h 5": "the filter is larger",
        }.items():
            with self.assertRaisesRegex(ValueError, re.escape(f"list.txt:2: {cause}")):
                read("", line)


unittest.main()
