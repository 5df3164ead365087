"""Three graphs replay in turn, and two have the same kernel. Usage: graph_stages.py [healthy]"""

import sys

import kernels
import torch


class Stage:
    def __init__(self, work):
        work()
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            work()

    def run(self):
        self.graph.replay()


def verify():
    hidden.add_(kernels.paged_gather(target_cache, pages[0]))


def draft():
    hidden.sub_(kernels.paged_gather(draft_cache, pages[1]))


def normalize():
    hidden.copy_(kernels.scale(hidden, 0.5))


torch.manual_seed(0)
target_cache, draft_cache = torch.randn(2, 512, 128, device="cuda")
schedule = torch.randint(512, (80, 2, 32))
if "healthy" not in sys.argv:
    schedule[57, 1, 4] = kernels.SENTINEL
schedule = schedule.cuda()
pages, hidden = schedule[0].clone(), torch.zeros(32, 128, device="cuda")
stages = [Stage(work) for work in (verify, draft, normalize)]
for step in schedule:
    pages.copy_(step)
    for stage in stages:
        stage.run()
print(f"result hidden 1e-6 {hidden.abs().sum().item()}")
