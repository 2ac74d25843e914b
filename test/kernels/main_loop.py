"""The default main loops at f16 4096 cubed: counted, not timed.

The bounds on overhead instructions are Triton 3.6's counts, which utils/benchmarks/main_loop.py
takes afresh.
"""

# RUN: %python %s

import subprocess

TRITON = {
    "gfx90a": (0.375, 0.539),
    "gfx942": (0.375, 0.570),
    "gfx950": (0.375, 0.453),
    "gfx1100": (1.562, 1.906),
    "gfx1201": (0.938, 1.250),
}
UNITS_IN_AN_INSTRUCTION = {"gfx950": 2}  # Of 16x16x16; 1 elsewhere.

for chip, bounds in TRITON.items():
    for layout, bound in zip((["-transB"], []), bounds, strict=True):
        problem = ["--arch", chip, "-t", "f16", "-m", "4096", "-n", "4096", "-k", "4096", *layout]
        command = ["gabbro", "run", *problem, "--verify", "--sample", "1", "--stats"]
        lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        print(chip, layout, lines)
        loop = dict(
            line.removeprefix("main_loop.").split(": ")
            for line in lines.splitlines()
            if line.startswith("main_loop.")
        )
        units = int(loop["matrix_instructions"]) * UNITS_IN_AN_INSTRUCTION.get(chip, 1)
        assert int(loop["overhead_instructions"]) <= bound * units
        assert int(loop["lds_conflict_cycles"]) == 0
        # A load has most of a step to arrive, and the shortest step is 32 units.
        assert int(loop["min_load_distance"]) * UNITS_IN_AN_INSTRUCTION.get(chip, 1) >= 24
