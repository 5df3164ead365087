"""Under torchrun, all on GPU 0: rank 1 has a label out of range, and NCCL's watchdogs meet the assertion too.

Each process group has a watchdog, which polls its collectives ten times a second and aborts at an error. With several
groups, one of them aborts while the first thread to meet the fault is still reporting it.
"""

import os

import torch
from torch import distributed

CLASSES, GROUPS, BAD_STEP = 10, 6, 3

rank = int(os.environ["RANK"])
# NCCL lets ranks share a GPU if it takes them to be on different hosts.
os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo", GLOO_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
os.environ.update(TORCH_NCCL_WAIT_TIMEOUT_DUMP_MILSEC="0", TORCH_NCCL_DUMP_ON_TIMEOUT="0")
torch.cuda.set_device(0)
distributed.init_process_group("nccl")
groups = [distributed.new_group() for _ in range(GROUPS)]
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, CLASSES).cuda())

for step in range(BAD_STEP + 1):
    labels = torch.randint(CLASSES, (32,))
    if rank == 1 and step == BAD_STEP:
        labels[0] = CLASSES
    labels = labels.cuda()
    logits = model(torch.randn(32, 64, device="cuda"))
    # The GPU lags behind the host, as in a real step, so that the collectives are queued before the fault.
    torch.cuda._sleep(300_000_000)
    loss = torch.nn.functional.cross_entropy(logits, labels)
    loss.backward()
    metrics = [loss.detach().clone() for _ in groups]
    for metric, group in zip(metrics, groups, strict=True):
        distributed.all_reduce(metric, group=group, async_op=True)
    torch.cuda.synchronize()
