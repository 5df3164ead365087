"""Runs formulas that are compiled anew each time, as a notebook's cells are, so that code objects reuse addresses."""

from pathlib import Path

import torch

SHEET = Path(__file__).resolve().with_name("formulas.txt")
COLUMNS = ("product", "material", "supplier", "customer")


def evaluate(names):
    for blank_lines, formula in enumerate(SHEET.read_text().splitlines()):
        exec(compile("\n" * blank_lines + formula, str(SHEET), "exec"), names)


days = torch.randint(300, (60, len(COLUMNS), 256))
days[44, 2, 100] = 300
names = {"price": torch.rand(300).cuda(), "amount": torch.rand(256).cuda(), "balance": 0}
for day in days.cuda():
    names.update(zip(COLUMNS, day, strict=True))
    evaluate(names)
print(names["balance"].sum().item())
