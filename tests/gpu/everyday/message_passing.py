"""An edge of one subgraph keeps a node's number in the whole graph. Usage: message_passing.py source|target"""

import sys

import torch
from torch import nn

NODES = 200


class Convolution(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.project = nn.Linear(width, width)

    def forward(self, nodes, edges):
        messages = self.project(nodes).index_select(0, edges[0])
        summed = nodes.scatter_add(0, edges[1, :, None].expand_as(messages), messages)
        return summed.tanh()


layers = nn.ModuleList(Convolution(32) for _ in range(3)).cuda()
subgraphs = torch.randint(NODES, (50, 2, 900))
subgraphs[31, ["source", "target"].index(sys.argv[1]), 450] = 18_344
pooled = []
with torch.no_grad():
    for edges in subgraphs.cuda():
        hidden = torch.randn(NODES, 32, device="cuda")
        for layer in layers:
            hidden = layer(hidden, edges)
        pooled.append(hidden.mean(0))
print(torch.stack(pooled).norm().item())
