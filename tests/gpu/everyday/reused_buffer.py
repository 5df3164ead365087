"""The next batch's positions overwrite a buffer that the backward pass still needs, and that batch is longer."""

import nets
import torch


def last_states(hidden, ends):
    return hidden.gather(1, ends[:, None, None].expand(-1, 1, hidden.shape[2]))


encoder = nets.Block(64).cuda()
optimizer = torch.optim.SGD(encoder.parameters(), lr=0.01)
lengths = [32] * 20 + [48] * 10
ends = torch.full((8,), lengths[0] - 1, device="cuda")
for length, next_length in zip(lengths, [*lengths[1:], 1], strict=True):
    loss = last_states(encoder(torch.randn(8, length, 64, device="cuda")), ends).square().mean()
    ends.data.fill_(next_length - 1)  # Autograd does not see a write through `data`.
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(loss.item())
