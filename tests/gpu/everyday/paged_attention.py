"""Two lines launch one Triton kernel with the same sizes, and only the second has an unmapped page."""

import kernels
import torch


class Attention:
    def __init__(self):
        self.key_cache, self.value_cache = torch.randn(2, 256, 128, device="cuda")

    def __call__(self, queries, key_pages, value_pages):
        keys = kernels.paged_gather(self.key_cache, key_pages)
        values = kernels.paged_gather(self.value_cache, value_pages)
        return kernels.scale(queries @ keys.T, 128**-0.5).softmax(-1) @ values


pages = torch.randint(256, (100, 2, 32))
pages[70, 1, 31] = kernels.SENTINEL
attention, hidden = Attention(), torch.randn(8, 128, device="cuda")
for step in pages.cuda():
    hidden = hidden + attention(hidden, *step)
print(hidden.norm().item())
