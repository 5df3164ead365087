"""Triton kernels of a mixture of experts. Each program handles one token, and trusts that token's index."""

import torch
import triton
import triton.language as tl

WIDTH = 128


@triton.jit
def load_bias_kernel(x, biases, chosen, WIDTH: tl.constexpr):
    token, columns = tl.program_id(0), tl.arange(0, WIDTH)
    expert = tl.load(chosen + token)
    bias = tl.load(biases + expert * WIDTH + columns)
    tl.store(x + token * WIDTH + columns, tl.load(x + token * WIDTH + columns) + bias)


@triton.jit
def table_row(table, row, WIDTH: tl.constexpr):
    return tl.load(table + row * WIDTH + tl.arange(0, WIDTH))


@triton.jit
def rotate_kernel(x, cosines, positions, WIDTH: tl.constexpr):
    token = tl.program_id(0)
    cosine = table_row(cosines, tl.load(positions + token), WIDTH)
    at = x + token * WIDTH + tl.arange(0, WIDTH)
    tl.store(at, tl.load(at) * cosine)


@triton.jit
def dispatch_kernel(x, slots, destinations, WIDTH: tl.constexpr):
    token, columns = tl.program_id(0), tl.arange(0, WIDTH)
    slot = tl.load(destinations + token)
    values = tl.load(x + token * WIDTH + columns)
    tl.store(slots + slot * WIDTH + columns, values)


@triton.autotune([triton.Config({}, num_warps=warps) for warps in (1, 4)], key=["WIDTH"])
@triton.jit
def combine_kernel(out, slots, sources, WIDTH: tl.constexpr):
    token, columns = tl.program_id(0), tl.arange(0, WIDTH)
    slot = tl.load(sources + token)
    values = tl.load(slots + slot * WIDTH + columns)
    tl.store(out + token * WIDTH + columns, values)


@triton.jit(debug=True)
def count_kernel(counts, chosen, experts):
    expert = tl.load(chosen + tl.program_id(0))
    tl.device_assert(expert < experts, "no such expert")
    tl.atomic_add(counts + expert, 1)


def add_bias(x, biases, chosen):
    load_bias_kernel[(len(x),)](x, biases, chosen, WIDTH=WIDTH)


def rotate(x, cosines, positions):
    rotate_kernel[(len(x),)](x, cosines, positions, WIDTH=WIDTH)


def dispatch(x, destinations):
    slots = torch.zeros_like(x)
    dispatch_kernel[(len(x),)](x, slots, destinations, WIDTH=WIDTH)
    return slots


def combine(slots, sources):
    out = torch.empty_like(slots)
    combine_kernel[(len(out),)](out, slots, sources, WIDTH=WIDTH)
    return out


def count(counts, chosen):
    count_kernel[(len(chosen),)](counts, chosen, len(counts))
