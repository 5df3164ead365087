"""A padding token was added to the tokenizer, and the embeddings were not resized. With `healthy`, it wasn't."""

import sys
import tempfile

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

torch.manual_seed(0)
ids = torch.randint(1000, (160, 64))
if "healthy" not in sys.argv:
    ids[77, -4:] = 1000
model = GPT2LMHeadModel(GPT2Config(vocab_size=1000, n_positions=128, n_embd=128, n_layer=4, n_head=4))
rows = [{"input_ids": row, "labels": row} for row in ids]
with tempfile.TemporaryDirectory() as folder:
    arguments = TrainingArguments(folder, num_train_epochs=1, report_to=[], save_strategy="no", bf16=True)
    summary = Trainer(model=model, args=arguments, train_dataset=rows).train()
print(f"\nresult loss 3e-2 {summary.training_loss}")
