"""A graph is captured over two streams, and the side one gets a bad page. Usage: graph_branches.py [healthy]"""

import sys

import kernels
import torch

torch.manual_seed(0)
sounds, frames = torch.randn(2, 512, 128, device="cuda")
clips = torch.randint(512, (100, 2, 64))
if "healthy" not in sys.argv:
    clips[66, 0, 20] = kernels.SENTINEL
clips = clips.cuda()
pages, side = clips[0].clone(), torch.cuda.Stream()


def fuse():
    main = torch.cuda.current_stream()
    side.wait_stream(main)
    with torch.cuda.stream(side):
        audio = kernels.paged_gather(sounds, pages[0]).tanh()
    video = kernels.paged_gather(frames, pages[1]).relu()
    main.wait_stream(side)
    return audio + video


fuse()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    fused = fuse()
total = torch.zeros_like(fused)
for clip in clips:
    pages.copy_(clip)
    graph.replay()
    total += fused
print(f"result total 1e-6 {total.abs().sum().item()}")
