"""The model of recommender.py."""

import nets
import torch
from torch import nn
from torch.nn import functional

USERS, ITEMS, WEEKDAYS = 800, 800, 7


class Ranker(nn.Module):
    def __init__(self, width=32):
        super().__init__()
        self.users = nn.Embedding(USERS, width)
        self.items = nn.Embedding(ITEMS, width)
        self.calendar = nn.Linear(WEEKDAYS, width)
        self.tower = nn.Sequential(nets.Block(width), nets.Block(width), nn.Linear(width, 1))

    def forward(self, batch):
        user = self.users(batch["user"])
        item = self.items(batch["item"])
        day = functional.one_hot(batch["weekday"], WEEKDAYS)
        return torch.sigmoid(self.tower(user * item + self.calendar(day.float()))).squeeze(1)

    def loss(self, batch):
        predicted = self(batch)
        return functional.binary_cross_entropy(predicted, batch["clicks"].float())
