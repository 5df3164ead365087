/* A hash of a kernel's arguments. Launches of one kernel with one grid differ in little else, and a core dump has the
 * arguments of the guilty one. */
#pragma once

#include "base/base.h"

#include <string.h>

enum {
    MOST_HASHED_PARAMETERS = 23,
    MOST_HASHED_BYTES = 1 * KIB,
    NO_PARAMETER_HASH = 0
};

struct parameter_hash {
    uint64_t sum;
    uint64_t weight;
    size_t bytes;
};

/* The products don't wait for each other, so a word costs about a cycle. */
ALWAYS_INLINE void parameter_hash_word(struct parameter_hash *hash, uint64_t word)
{
    hash->weight += 0x9e3779b97f4a7c16;
    hash->sum += (word ^ word >> 32) * (hash->weight | 1);
}

/* For each of the first MOST_HASHED_PARAMETERS in turn, starting from a zeroed hash. */
ALWAYS_INLINE void parameter_hash_add(struct parameter_hash *hash, const unsigned char *bytes, size_t size)
{
    uint64_t word = 0;

    size = size < MOST_HASHED_BYTES - hash->bytes ? size : MOST_HASHED_BYTES - hash->bytes;
    hash->bytes += size;
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        parameter_hash_word(hash, word);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | *bytes++;
    parameter_hash_word(hash, word);
}

/* Never NO_PARAMETER_HASH. */
ALWAYS_INLINE uint32_t parameter_hash_value(const struct parameter_hash *hash)
{
    return (uint32_t)(hash->sum >> 32 ^ hash->sum) | 1;
}
