"""voxseg's passes in PyTorch, in float32 under torch.compile, on the input that voxseg-rates saved.

    torch_peer.py FOLDER PASS... < JSON

The data is on the GPU beforehand, in the layout that suits PyTorch. Where a pass can be written in
several ways, the fastest counts. Its results are held against ours.
"""

import itertools
import json
import math
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import torch

torch.backends.cuda.matmul.allow_tf32 = False
folder, *names = sys.argv[1:]
given = json.load(sys.stdin)
case, ours = given["case"], given["ours"]
CLASSES, CHANNELS = case["classes"], case["channels"]


def load(name, dtype):
    return torch.from_numpy(np.fromfile(Path(folder, name), dtype)).cuda()


def of_classes(key):
    return torch.tensor(ours["classes"][key], dtype=torch.float64, device="cuda")


samples = load("samples", np.int16 if case["int16"] else np.float32).view(CHANNELS, -1)
means, covariances, weights = map(of_classes, ("mean", "covariance", "weight"))
rows, columns = torch.tril_indices(CHANNELS, CHANNELS, device="cuda")
centre = means.mean(0)


def timed(work):
    work()
    torch.cuda.reset_peak_memory_stats()
    seconds = []
    while len(seconds) < 3 or (len(seconds) < 11 and sum(seconds) < 0.5):
        torch.cuda.synchronize()
        start = time.perf_counter()
        result = work()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return {"seconds": seconds, "peak_bytes": torch.cuda.max_memory_allocated()}, result


def fastest(ways):
    return min(map(timed, ways), key=lambda run: statistics.median(run[0]["seconds"]))


def linear_form():
    """The log densities as `features(x - centre) @ table + bias`."""
    if case["full"]:
        lower = means.new_zeros(CLASSES, CHANNELS, CHANNELS)
        lower[:, rows, columns] = covariances
        precisions = torch.linalg.inv((lower + lower.tril(-1).mT).cpu()).cuda()
        squares = -precisions[:, rows, columns] * torch.where(rows == columns, 0.5, 1.0)
        pulls = (precisions @ (means - centre)[..., None])[..., 0]
        log_det = torch.logdet(precisions.cpu()).cuda()
    else:
        squares, pulls = -0.5 / covariances, (means - centre) / covariances
        log_det = -covariances.log().sum(1)
    bias = weights.log() + 0.5 * (log_det - (pulls * (means - centre)).sum(1))
    return torch.cat([pulls, squares], 1).T.float().contiguous(), bias.float()


def features(x):
    return torch.cat([x, x[:, rows] * x[:, columns] if case["full"] else x * x], 1)


def sums_of(shares, x):
    """One channel: a list of the classes' shares, which fuses into one kernel."""
    return torch.stack([torch.stack([r.sum(), (r * x).sum(), (r * x * x).sum()]) for r in shares])


def kmeans_ways():
    spreads = torch.tensor(ours["spreads"], device="cuda")
    centres = ((means - centre) / spreads).float()
    x = ((samples.T - centre.float()) / spreads).contiguous()

    def one_channel(x):
        distances = [(x[:, 0] - own).abs() for own in centres[:, 0]]
        least = distances[0]
        for distance in distances[1:]:
            least = torch.minimum(least, distance)
        sums = sums_of([(distance == least).float() for distance in distances], x[:, 0])
        return sums[:, 0], sums

    def nearest(x):
        return torch.addmm(centres.square().sum(1), x, centres.T, alpha=-2).argmin(1)

    def by_product(x):
        shares = (nearest(x)[:, None] == torch.arange(CLASSES, device="cuda")).float()
        return shares.sum(0), batched_product(shares, features(x))

    def by_scatter(x):
        terms = torch.cat([torch.ones_like(x[:, :1]), features(x)], 1)
        # Many copies of the sums keep the atomics apart.
        slots = nearest(x) + CLASSES * (torch.arange(len(x), device="cuda") % 1024)
        sums = x.new_zeros(1024 * CLASSES, terms.shape[1]).index_add_(0, slots, terms)
        sums = sums.view(1024, CLASSES, -1).sum(0)
        return sums[:, 0], sums

    return x, [one_channel] if CHANNELS == 1 else [by_product, by_scatter]


def batched_product(shares, terms):
    """shares.T @ terms. As one product it would leave most of the GPU idle."""
    parts = math.gcd(len(shares), 4096)
    return (shares.view(parts, -1, CLASSES).mT @ terms.view(parts, -1, terms.shape[1])).sum(0)


def em_ways():
    table, bias = linear_form()

    def one_channel(x):
        x = x[:, 0]
        logs = [bias[k] + x * (table[0, k] + x * table[1, k]) for k in range(CLASSES)]
        top = logs[0]
        for own in logs[1:]:
            top = torch.maximum(top, own)
        densities = [(own - top).exp() for own in logs]
        total = sum(densities)
        sums = sums_of([own / total for own in densities], x)
        return sums[:, 0], sums, (top + total.log()).sum()

    def by_product(x):
        terms = features(x)
        logs = torch.addmm(bias, terms, table)
        total = logs.logsumexp(1, keepdim=True)
        shares = (logs - total).exp()
        return shares.sum(0), batched_product(shares, terms), total.sum()

    return (samples.T - centre.float()).contiguous(), [one_channel if CHANNELS == 1 else by_product]


def sums_pass(name):
    x, ways = kmeans_ways() if name == "k-means" else em_ways()
    figures, result = fastest(lambda way=way: way(x) for way in map(torch.compile, ways))
    difference = result[0].cpu() - torch.tensor(ours[name]["sizes"])
    return {**figures, "disagreement": float(difference.abs().sum()) / ours["voxels"]}


def metropolis(name):
    """A kernel for each of the eight parity classes, on labels that lie apart by class."""
    shape = case["size"][::-1]
    parities = list(itertools.product((0, 1), repeat=3))

    def split(volume):
        return {
            p: volume.view(shape)[p[0] :: 2, p[1] :: 2, p[2] :: 2].contiguous() for p in parities
        }

    x = split(samples)
    labels = {
        p: torch.nn.functional.pad(v, [1] * 6) for p, v in split(load("labels", np.uint8)).items()
    }
    mean, variance = means[:, 0].float(), covariances[:, 0].float()
    scale, bias = 0.5 / variance, 0.5 * variance.log()
    offsets = [o for o in itertools.product((-1, 0, 1), repeat=3) if any(o)]

    def shifted(parity, offset):
        place = [p + o for p, o in zip(parity, offset, strict=True)]
        window = [slice(1 + p // 2, 1 + p // 2 + n // 2) for p, n in zip(place, shape, strict=True)]
        return labels[tuple(p % 2 for p in place)][tuple(window)]

    @torch.compile(dynamic=False)
    def update(current, sample, *neighbours):
        draws = torch.rand(sample.shape, device="cuda") * (CLASSES - 1)
        other = draws.to(torch.uint8) + 1
        proposed = torch.where(other == current, CLASSES, other)
        cut_change = sum(
            ((label == current).float() - (label == proposed).float()) / math.hypot(*offset)
            for label, offset in zip(neighbours, offsets, strict=True)
        )
        before, after = (
            scale[k] * (sample - mean[k]) ** 2 + bias[k]
            for k in (current.long() - 1, proposed.long() - 1)
        )
        moves = ours[name]["beta"] * cut_change + after - before < -draws.frac().log()
        return torch.where(moves, proposed, current)

    def sweep():
        for parity in parities:
            own = shifted(parity, (0, 0, 0))
            own.copy_(update(own, x[parity], *(shifted(parity, o) for o in offsets)))

    figures, _ = timed(sweep)
    before = {parity: volume.clone() for parity, volume in labels.items()}
    sweep()
    changed = sum(int((labels[parity] != before[parity]).sum()) for parity in parities)
    return {**figures, "disagreement": abs(changed - ours[name]["changed"]) / ours["voxels"]}


def table_search(_):
    table, bias = linear_form()
    terms = features(samples.T - centre.float())

    def best(part):
        return torch.addmm(bias, part, table).argmax(1)

    figures, found = fastest(
        lambda way=way, parts=parts: torch.cat([way(part) for part in terms.chunk(parts)])
        for way in (best, torch.compile(best, dynamic=False))
        for parts in (4, 20)
    )
    differs = found + 1 != load("found", np.uint16).long()
    return {**figures, "disagreement": float(differs.float().mean())}


PASSES = {"k-means": sums_pass, "em": sums_pass, "metropolis": metropolis, "table": table_search}
print(json.dumps({name: PASSES[name](name) for name in names}))
