"""A worker thread gathers a bad row on a side stream, while the main thread runs the same kernel with good rows."""

from concurrent.futures import ThreadPoolExecutor

import kernels
import nets
import torch

torch.set_grad_enabled(False)
features, anchors = torch.randn(2, 512, 128, device="cuda")
samples = torch.randint(512, (60, 64))
samples[41, 7] = kernels.SENTINEL
samples, anchor_rows = samples.cuda(), torch.arange(64, device="cuda")
model, side = nets.Block(128).cuda(), torch.cuda.Stream()
side.wait_stream(torch.cuda.current_stream())


def fetch(step):
    with torch.cuda.stream(side):
        rows = kernels.paged_gather(features, samples[step])
        return rows, side.record_event()


def similarity(rows, ready):
    ready.wait()
    rows.record_stream(torch.cuda.current_stream())
    reference = kernels.paged_gather(anchors, anchor_rows)
    return (model(rows) * reference).mean()


with ThreadPoolExecutor(1) as worker:
    total, upcoming = 0, worker.submit(fetch, 0)
    for step in range(1, len(samples)):
        current, upcoming = upcoming.result(), worker.submit(fetch, step)
        total = total + similarity(*current)
print(total.item())
