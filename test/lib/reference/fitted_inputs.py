# Inputs are fitted to what the graph does with them.
# RUN: rm -rf %t && mkdir %t && cd %t && env PYTHONPATH=%S/Inputs %python %s
import itertools

import numpy as np
from attentions import Attention
from chains import FLOATS, gemm_gemm
from graphs import Kernel, normal, widen


def the_softmax_is_neither_flat_nor_one_hot():
    shapes = [(3, 1, []), (16, 0.001, ["bias"]), (128, 0.088, ["scale"]), (512, 1, [])]
    shapes += [(40, 30, ["scale", "bias"])]
    for dtype, (depth, scale, extras) in itertools.product([*FLOATS, np.int8], shapes):
        for purpose in "testing", "ordinary":
            problem = Attention(dtype, depth=depth, scale=scale, extras=extras).fit(purpose)
            deviation = np.median((scale * problem.scores()).std(-1))
            assert 1.1 < deviation < 3.6, (problem, purpose, deviation)


def some_maxima_grow_late_in_test_data_alone():
    for dtype, depth in itertools.product([*FLOATS, np.int8], [16, 128]):
        for purpose in "testing", "ordinary":
            x = Attention(dtype, depth=depth).fit(purpose).scores() * np.log2(np.e)
            share = (x[..., 192:].max(-1) > x[..., :192].max(-1) + 8).mean()
            assert (0.03 < share < 0.25) == (purpose == "testing"), (dtype, depth, purpose, share)


def lengths_are_examples_or_in_range():
    options = {"groups": 5, "queries": 2, "causal": "top_left", "extras": ["last", "offsets"]}
    for purpose in "testing", "ordinary":
        arrays = Attention(**options, example=[7, 0, 255, 9, 3]).fit(purpose).arrays
        assert arrays["last"].tolist() == [7, 0, 255, 9, 3]
    arrays = Attention(**options).fit().arrays
    for name in "last", "offsets":
        assert len(set(arrays[name])) > 1 and set(arrays[name]) <= set(range(256))
    assert (Attention(**options).fit("ordinary").arrays["last"] == 255).all()


def unused_slots_hold_nan_and_no_others():
    options = {"groups": 3, "heads": 2, "sharing": 3, "queries": 2, "extras": ["last"]}
    for window in 0, 20:
        problem = Attention(**options, window=window).fit()
        unused = ~problem.visible().any((1, 2))
        assert unused.any()
        for name in "kv":
            assert (np.isnan(problem.expanded(name)) == unused[..., None]).all()
    assert not np.isnan(Attention(**options, window=20).fit("ordinary").expanded("v")).any()
    # Two batches of different lengths share one cache.
    shared = Attention(**options | {"groups": 1, "heads": 1, "sharing": 2}, example=[99, 9])
    shared.arrays["last"] = np.zeros(2, np.int32)
    assert np.isnan(shared.fit().arrays["v"][0, :, 0]).tolist() == [False] * 100 + [True] * 156


def an_intermediate_stays_small_and_a_plain_product_is_left_alone():
    arrays = [normal(np.float16, 1, *shape) for shape in [(32, 12544), (12544, 32), (32, 4)]]
    a, b, *_ = gemm_gemm(*arrays).run(mode="ordinary")
    assert 1.3 < (widen(a) @ widen(b)).std() < 3
    assert min(abs(a).min(), abs(b).min()) >= 2**-14
    kernel = Kernel()
    kernel.output(kernel.gemm(*map(kernel.input, arrays[:2])))
    assert all(map(np.array_equal, kernel.run(mode="testing"), arrays[:2]))


the_softmax_is_neither_flat_nor_one_hot()
some_maxima_grow_late_in_test_data_alone()
lengths_are_examples_or_in_range()
unused_slots_hold_nan_and_no_others()
an_intermediate_stays_small_and_a_plain_product_is_left_alone()
