"""Print how many GPUs there are, then run real kernels on one.

This is a program of its own, since a process stays broken after a CUDA error.
"""

import sys

import torch
from torch.nn import functional


def exercise(device: torch.device) -> None:
    """The kinds of kernel that encoding and training use. A card that is too old is listed, and fails only here."""
    ones = torch.ones(1, 8, 8, 8, device=device, dtype=torch.float16)
    mixed = functional.conv2d(ones @ ones, ones.transpose(0, 1)[:, :, :1, :1].expand(8, 8, 1, 1))
    if not functional.scaled_dot_product_attention(ones, ones, mixed).eq(64).all():
        raise RuntimeError("It computes wrong results.")


if __name__ == "__main__":
    try:
        torch.cuda.init()
        print(torch.cuda.device_count(), flush=True)
        exercise(torch.device("cuda", int(sys.argv[1])))
    except Exception as error:  # a build without CUDA raises AssertionError
        sys.exit(str(error).strip().partition("\n")[0] or repr(error))
