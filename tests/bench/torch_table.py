"""Prints the GPU time of PyTorch's way to do the search that `voxseg-rates table` times."""

import statistics

import torch

SAMPLES, CLASSES, CHANNELS = 100_000, 40_000, 64

torch.backends.cuda.matmul.allow_tf32 = False
samples = torch.randn(SAMPLES, CHANNELS, device="cuda")
features = torch.cat([samples**2, samples], 1)
table = torch.randn(2 * CHANNELS, CLASSES, device="cuda")
bias = torch.randn(CLASSES, device="cuda")


def milliseconds(rows):
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    for part in features.split(rows):
        torch.addmm(bias, part, table).argmax(1)
    end.record()
    end.synchronize()
    return start.elapsed_time(end)


for rows in [2048, 8192, 32768]:
    median = statistics.median(milliseconds(rows) for _ in range(7))
    print(f"fp32 matrix product and argmax, {rows} samples at a time: {median:.2f} ms")
