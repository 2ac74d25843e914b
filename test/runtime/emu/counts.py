# Bank conflicts against the counters published for MI300X, and the distance from a load to its wait.
# RUN: env PYTHONPATH=%S/Inputs %python %s

import numpy as np
from emulator import Snippet, run_tests, wave_size

LAYOUTS = {  # The address of a 16-byte chunk of a row of 128 bytes.
    "plain": lambda row, chunk: 128 * row + 16 * chunk,
    "row % 8": lambda row, chunk: 128 * row + 16 * (chunk ^ row % 8),
    "row / 2 % 8": lambda row, chunk: 128 * row + 16 * (chunk ^ row // 2 % 8),
    "padded": lambda row, chunk: 144 * row + 16 * chunk,
}


def count(snippet, *values, **options):
    snippet.run(*values, stats=True, **options)
    return snippet.stats


def test_published_cycles_for_each_lds_instruction():
    lane = np.arange(64)
    for layout, reads, writes, published in [
        ("row % 8", 32, 16, 8.00),
        ("row / 2 % 8", 32, 16, 13.33),
        ("row / 2 % 8", 24, 8, 14.00),
    ]:
        body = "ds_read_b128 v[4:7], v1;" * reads + "ds_write_b128 v2, v[8:11];" * writes
        address = LAYOUTS[layout]
        counts = count(
            Snippet("gfx942", body), address(lane % 16, lane // 16), address(lane // 8, lane % 8)
        )
        assert round(counts["kernel"]["lds_cycles"] / counts["kernel"]["lds"], 2) == published


def test_conflict_degree_of_operand_reads():
    for chip, rows, phases, degrees in [
        ("gfx942", 16, 8, [4, 1, 2, 2]),
        ("gfx942", 32, 8, [8, 1, 2, 1]),
        ("gfx950", 16, 4, [4, 1, 1, 2]),
        ("gfx950", 32, 4, [8, 2, 1, 1]),
        ("gfx1100", 16, 4, [8, 1, 2, 1]),
        ("gfx1201", 16, 4, [8, 1, 2, 1]),
    ]:
        snippet = Snippet(chip, "ds_read_b128 v[4:7], v1", lds=8192)
        lane = np.arange(wave_size(chip))
        chunk = 0 if chip == "gfx1100" else lane // rows
        for address, degree in zip(LAYOUTS.values(), degrees, strict=True):
            counts = count(snippet, address(lane % rows, chunk))["kernel"]
            assert counts["lds_cycles"] == phases * degree, (chip, rows, degrees, counts)
            assert counts["lds_conflict_cycles"] == phases * (degree - 1)


def test_one_address_is_broadcast():
    counts = count(Snippet("gfx942", "ds_read_b32 v2, v1"), 64)["kernel"]
    assert (counts["lds_cycles"], counts["lds_conflict_cycles"]) == (2, 0)


def test_main_loop_counts_and_load_distance():
    for work, matrix in [
        ("v_mfma_f32_16x16x4_f32 v[4:7], v0, v0, 0", 3),
        ("v_fma_f32 v4, v0, v0, v0", 0),
    ]:
        body = f"""s_mov_b32 s20, 5; global_load_dword v1, v99, s[6:7]
                   .Lloop: s_waitcnt vmcnt(0); {work}; global_load_dword v1, v99, s[6:7]; {work}; {work}
                   s_sub_u32 s20, s20, 1; s_cmp_lg_u32 s20, 0; s_cbranch_scc1 .Lloop"""
        counts = count(Snippet("gfx942", body), waves=2, grid=4, only=[0, 2, 3])
        trips = 5 * 2 * 3
        assert counts["main_loop"] == {
            "instructions": 8 * trips,
            "matrix": matrix * trips,
            "overhead": (4 - matrix) * trips,
            "lds": 0,
            "lds_cycles": 0,
            "lds_conflict_cycles": 0,
            "min_load_distance": 2,
        }
        assert counts["kernel"]["min_load_distance"] == 0


run_tests(globals())
