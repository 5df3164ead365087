"""One bad page in one of thousands of launches. Usage: decode.py eager|graph|compiled [healthy]"""

import sys

import kernels
import nets
import torch

torch.manual_seed(0)
torch.set_grad_enabled(False)
blocks = [nets.Block(128).cuda() for _ in range(4)]
cache, hidden = torch.randn(512, 128, device="cuda"), torch.randn(64, 128, device="cuda")
tables = torch.randint(512, (60, 4, 64))
if "healthy" not in sys.argv:
    tables[43, 2, 5] = kernels.SENTINEL
tables = tables.cuda()
current = tables[0].clone()


def forward(x, table):
    for i, block in enumerate(blocks):
        x = kernels.scale(block(x), 0.5)
        x = x + kernels.paged_gather(cache, table[i])
    return x


if sys.argv[1] == "compiled":
    forward = torch.compile(forward, mode="reduce-overhead")
if sys.argv[1] == "graph":
    forward(hidden, current)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = forward(hidden, current)
for step in range(60):
    current.copy_(tables[step])
    if sys.argv[1] == "graph":
        graph.replay()
    else:
        out = forward(hidden, current.clone())
    if step % 10 == 9:
        print(f"result step_{step} 1e-3 {out.abs().sum().item()}")
