/* The parts of a message from dlerror. */
#pragma once

struct loader_error {
    const char *object;  /* the file that is missing, or that needs the symbol */
    const char *symbol;  /* NULL unless one is missing */
    const char *version; /* NULL unless the symbol has one, or a version is missing */
    const char *source;  /* the library that should have had it, where the message says */
};

/* The parts live in the arena. */
struct loader_error loader_error_parse(const char *message);
