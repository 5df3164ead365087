"""A replay buffer has a transition from a version of the game with one action more."""

import torch
from torch import nn

ACTIONS = 6


def temporal_difference(network, states, actions, rewards):
    chosen = network(states[:-1]).gather(1, actions[:-1, None])
    with torch.no_grad():
        target = rewards[:-1] + 0.99 * network(states[1:]).amax(1)
    return nn.functional.smooth_l1_loss(chosen.squeeze(1), target)


network = nn.Sequential(nn.Linear(16, 64), nn.ReLU(), nn.Linear(64, ACTIONS)).cuda()
optimizer = torch.optim.RMSprop(network.parameters())
recorded = torch.randint(ACTIONS, (40, 65))
recorded[28, 11] = ACTIONS
for episode in zip(torch.randn(40, 65, 16).cuda(), recorded.cuda(), torch.rand(40, 65).cuda(), strict=True):
    loss = temporal_difference(network, *episode)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(loss.item())
