"""A prompt and its answer together have more positions than the model."""

import torch
from transformers import GPT2Config, GPT2LMHeadModel

config = GPT2Config(vocab_size=500, n_positions=48, n_embd=64, n_layer=2, n_head=2, bos_token_id=0, eos_token_id=0)
model = GPT2LMHeadModel(config).cuda().eval()


def answer(prompt):
    options = {"min_new_tokens": 16, "max_new_tokens": 16, "do_sample": False, "pad_token_id": 0}
    return model.generate(prompt, attention_mask=torch.ones_like(prompt), **options)


for length in (12, 40):
    print(answer(torch.randint(1, 500, (1, length)).cuda()).tolist())
