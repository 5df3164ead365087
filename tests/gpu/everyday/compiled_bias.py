"""A distance between two positions is past the table of biases, in a function that Inductor compiles."""

import torch

REACH = 128


@torch.compile
def attend(scores, biases, positions):
    distances = positions[:, None] - positions[None, :]
    return (scores + biases[distances.abs() + REACH]).softmax(-1)


scores, biases = torch.randn(64, 64, device="cuda"), torch.randn(2 * REACH + 1, device="cuda")
documents = torch.randint(REACH, (200, 64))
documents[140, 63] = 4000
total = torch.zeros_like(scores)
for positions in documents.cuda():
    total += attend(scores, biases, positions.clone())
    total *= 0.99
print(total.sum().item())
