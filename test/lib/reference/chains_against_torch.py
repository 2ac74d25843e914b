# The reference's attention and its products of products agree with PyTorch's, taken in f64.
# REQUIRES: torch
# RUN: rm -rf %t && mkdir %t && cd %t && env PYTHONPATH=%S/Inputs %torch_python %s
import attentions
import chains
import torch
from graphs import widen
from torch.nn import functional


def attend(problem):
    given = {name: torch.tensor(widen(array)) for name, array in problem.arrays.items()}
    q, k, v = (given[name][None] for name in "qkv")
    product = q @ k.repeat_interleave(problem.sharing, 1).mT
    scores = (product - given.get("zero", 0)) * given.get("step", 1) * given.get("scale", 1)
    scores = (scores + given.get("bias", 0)) * problem.scale
    # Whatever is done to the product, other than scaling it by one number, goes into the mask.
    scale = problem.scale * float(given.get("step", 1))
    is_plain = problem.splits == 1 and not problem.extras and problem.causal != "bottom_right"
    sums, logarithms = [], []
    for seen in torch.tensor(problem.visible()).unbind(1):
        mask = {"attn_mask": (scores - product * scale).masked_fill(~seen, -torch.inf)}
        mask = {"is_causal": bool(problem.causal)} if is_plain else mask
        sums += functional.scaled_dot_product_attention(
            q, k, v, scale=scale, enable_gqa=True, **mask
        )
        logarithms += scores.masked_fill(~seen, -torch.inf).logsumexp(-1)
    return torch.stack(sums, 1).numpy(), torch.stack(logarithms, 1).numpy()


def convolve(conv, weights, image):
    padding = [conv.before[1], conv.after[1], conv.before[0], conv.after[0]]
    output = functional.conv2d(
        functional.pad(torch.tensor(image).flatten(1, 2), padding),
        torch.tensor(weights).flatten(0, 1),
        stride=conv.strides,
        dilation=conv.dilations,
        groups=len(weights),
    )
    return output.reshape(conv.shapes["output"]).numpy()


attentions.compare(attend, 60)
chains.compare(lambda x, y: (torch.tensor(x) @ torch.tensor(y)).numpy(), convolve, 24)
