/* C++ names, from libiberty's demangler. It needs little of the caller's stack, and bounded time for any input. */
#pragma once

#include "base/base.h"

enum {
    LONGEST_MANGLED_NAME = 4 * KIB, /* a longer one is read as if it had been cut */
    LONGEST_DEMANGLED_NAME = 16 * KIB
};

struct demangled {
    const char *name; /* in the arena; NULL if the symbol is no C++ name that can be read */
    bool is_partial;  /* its last template arguments are missing */
};

/* With template arguments, but no return type or parameters. A symbol that was cut gives as much as it still holds. */
struct demangled demangle(const char *symbol);
