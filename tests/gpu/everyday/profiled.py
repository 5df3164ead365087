"""PyTorch's profiler, which uses CUPTI, must list as many kernels as in a bare run."""

import nets
import torch
from torch.profiler import ProfilerActivity, profile

torch.manual_seed(0)
model, ids = nets.Net().cuda(), nets.batch()[0].cuda()
model(ids).sum().item()
with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
    for _ in range(10):
        logits = model(ids)
    torch.cuda.synchronize()
launched = [event for event in profiler.events() if event.device_type == torch.autograd.DeviceType.CUDA]
assert launched, "the profiler saw no kernel"
print(f"result kernels 0 {len(launched)}")
print(f"result logits 1e-5 {logits.abs().sum().item()}")
