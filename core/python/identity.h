/* Hashes that tell one stack or code object from another. These follow addresses directly, whatever the reader's way to
 * read memory, so they are only for the frames of the calling thread. */
#pragma once

#include "python/reader.h"

/* A hash of the addresses in a thread's frames and code objects; 0 if it has no frames, or more than
 * PYTHON_MOST_FRAMES. `is_running` is Py_IsInitialized. Nothing that was read from the thread's state is followed once
 * that is false. */
uint64_t python_stack_key(const struct python_reader *reader, uint64_t thread_state, int (*is_running)(void));

/* Of all that gives their frames a file, a function and a line, but of no more than `table_bytes` of a line table. The
 * list ends early at a 0. */
uint64_t python_hash_codes(const struct python_reader *reader, const uint64_t *codes, int count, size_t table_bytes);

uint64_t python_hash_string(const struct python_reader *reader, uint64_t string);

/* Whether its file belongs to Python itself or to an installed package. */
bool python_code_is_installed(const struct python_reader *reader, uint64_t code);
