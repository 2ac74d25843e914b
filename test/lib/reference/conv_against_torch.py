# The reference's convolutions agree with PyTorch's, and with its two gradients.
# REQUIRES: torch
# RUN: rm -rf %t && mkdir %t && cd %t && env PYTHONPATH=%S/Inputs %torch_python %s
import torch
from convolutions import compare
from torch.nn import functional


def by_autograd(conv, arrays):
    weights, image = (torch.tensor(arrays[x], requires_grad=True) for x in ("filter", "input"))
    padding = [side for pair in zip(conv.before, conv.after, strict=True) for side in pair[::-1]]
    output = getattr(functional, f"conv{len(conv.strides)}d")(
        functional.pad(image.flatten(1, 2), padding[::-1]),
        weights.flatten(0, 1),
        stride=conv.strides,
        dilation=conv.dilations,
        groups=len(weights),
    ).reshape(conv.shapes["output"])
    output.backward(torch.tensor(arrays["output"]))
    return {"filter": weights.grad, "input": image.grad, "output": output.detach()}


compare(by_autograd, 60)
