/* Quick 64-bit hashes, for keys that stand in for what was hashed. They don't resist someone who seeks a collision. */
#pragma once

#include "base/base.h"

#include <string.h>

/* Folds the two halves of a product. The constants are the fractions of the golden ratio and of the root of 3. */
ALWAYS_INLINE uint64_t hash_pair(uint64_t one, uint64_t other)
{
    const unsigned __int128 product = (unsigned __int128)(one ^ 0x9E3779B97F4A7C15) * (other ^ 0xBB67AE8584CAA73B);

    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

ALWAYS_INLINE uint64_t hash_load(const uint8_t *bytes, size_t size)
{
    uint64_t word = 0;

    memcpy(&word, bytes, size);
    return word;
}

/* No product waits for another, so the processor works on several at once. The last loads overlap earlier ones. */
ALWAYS_INLINE uint64_t hash_bytes(const void *start, size_t size)
{
    const uint8_t *bytes = start;
    uint64_t sum = size;

    if (size < 4)
        return size ? hash_pair(bytes[0] | bytes[size / 2] << 8 | bytes[size - 1] << 16, size) : 0;
    if (size < 8)
        return hash_pair(hash_load(bytes, 4) | hash_load(bytes + size - 4, 4) << 32, size);
    if (size < 16)
        return hash_pair(hash_load(bytes, 8), hash_load(bytes + size - 8, 8)) + size;
    for (size_t at = 0; at + 16 < size; at += 16)
        sum = (sum << 5 | sum >> 59) + hash_pair(hash_load(bytes + at, 8), hash_load(bytes + at + 8, 8));
    return sum * 33 + hash_pair(hash_load(bytes + size - 16, 8), hash_load(bytes + size - 8, 8));
}
