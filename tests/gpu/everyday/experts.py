"""A dropped token keeps its marker in one routing table. Usage: experts.py position|bias|slot|source|expert|none"""

import sys

import expert_kernels
import torch
from torch import nn

TOKENS, STEPS, DROPPED = 64, 50, 1 << 33
TABLES = ("position", "bias", "slot", "source", "expert")


class Mixture(nn.Module):
    def __init__(self, width=expert_kernels.WIDTH):
        super().__init__()
        self.feed_forward = nn.Linear(width, width)
        self.register_buffer("cosines", torch.randn(TOKENS, width).cos())
        self.register_buffer("biases", torch.randn(TOKENS, width))
        self.register_buffer("usage", torch.zeros(TOKENS, dtype=torch.int32))

    def forward(self, x, routing):
        expert_kernels.rotate(x, self.cosines, routing["position"])
        expert_kernels.add_bias(x, self.biases, routing["bias"])
        expert_kernels.count(self.usage, routing["expert"])
        slots = expert_kernels.dispatch(x, routing["slot"])
        return expert_kernels.combine(self.feed_forward(slots).tanh(), routing["source"])


torch.manual_seed(0)
torch.set_grad_enabled(False)
plan = torch.rand(STEPS, len(TABLES), TOKENS).argsort()
if sys.argv[1] != "none":
    plan[35, TABLES.index(sys.argv[1]), 9] = DROPPED
layer, hidden = Mixture().cuda(), torch.randn(TOKENS, expert_kernels.WIDTH).cuda()
for tables in plan.cuda():
    hidden = layer(hidden, dict(zip(TABLES, tables, strict=True)))
print(f"result hidden 1e-4 {hidden.abs().sum().item()}")
