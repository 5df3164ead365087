"""Masks mark unlabelled pixels with 255, and the loss was not told to ignore that."""

import torch
from torch import nn


class Learner:
    def __init__(self, classes):
        self.model = nn.Sequential(nn.Conv2d(3, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, classes, 1)).cuda()
        self.criterion = nn.CrossEntropyLoss()
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.01, momentum=0.9)

    def step(self, images, masks):
        logits = self.model(images)
        loss = self.criterion(logits, masks)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.detach()


annotations = torch.randint(21, (30, 4, 32, 32))
annotations[19, 2, 0, :3] = 255
learner = Learner(classes=21)
batches = zip(torch.randn(30, 4, 3, 32, 32).cuda(), annotations.cuda(), strict=True)
try:
    print(sum(learner.step(*batch) for batch in batches).item())
except RuntimeError as error:
    raise SystemExit(f"training stopped: {error}") from error
