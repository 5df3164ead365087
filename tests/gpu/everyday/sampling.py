"""A sampler bans the tokens that it has used. Once it has used them all, the softmax gives NaN."""

import nets
import torch


class Sampler:
    def __init__(self, vocabulary):
        self.used = torch.zeros(1, vocabulary, dtype=torch.bool, device="cuda")

    def pick(self, logits):
        probabilities = logits.masked_fill(self.used, -torch.inf).softmax(-1)
        token = torch.multinomial(probabilities, 1)
        self.used.scatter_(1, token, True)
        return token


@torch.inference_mode()
def complete(model, tokens, length):
    sampler = Sampler(model.head.out_features)
    for _ in range(length):
        tokens = torch.cat([tokens, sampler.pick(model(tokens))], dim=1)
    return tokens


print(complete(nets.Net().cuda(), torch.randint(1000, (1, 20)).cuda(), 16).tolist())
