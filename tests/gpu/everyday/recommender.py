"""One row of a click log is out of range in one column. Usage: recommender.py item|weekday|clicks"""

import sys

import ranking
import torch

LIMITS = {"user": ranking.USERS, "item": ranking.ITEMS, "weekday": ranking.WEEKDAYS, "clicks": 2}


def batches(bad_column, count=30):
    log = {column: torch.randint(limit, (count, 128)) for column, limit in LIMITS.items()}
    log[bad_column][21, 40] = LIMITS[bad_column]
    log = {column: values.cuda() for column, values in log.items()}
    for step in range(count):
        yield {column: values[step] for column, values in log.items()}


model = ranking.Ranker().cuda()
optimizer = torch.optim.Adam(model.parameters())
losses = []
for batch in batches(sys.argv[1]):
    loss = model.loss(batch)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    losses.append(loss.detach())
print(torch.stack(losses).mean().item())
