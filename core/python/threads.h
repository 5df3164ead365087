/* The threads of an interpreter. They start and end while the list is read, so the reader's memory must be checked. */
#pragma once

#include "python/reader.h"

struct python_thread {
    uint64_t state;   /* the address of its PyThreadState */
    uint64_t pthread; /* as threading.get_ident() gives it */
    int native_id;    /* the kernel's number for it; 0 before 3.11, which does not keep it */
};

/* The newest first. `interpreter` is the address of a PyInterpreterState. */
struct python_list python_threads(const struct python_reader *reader, uint64_t interpreter,
                                  struct python_thread *threads, int capacity);
