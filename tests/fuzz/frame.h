/* A fuzzer is one file, fuzz_NAME.c, that defines `fuzz`. test_fuzzers.py gives it seeds. */
#pragma once

#include "base/base.h"

#include <stdlib.h>

/* Called with the arena open. */
void fuzz(const uint8_t *bytes, size_t size);

/* The path of a file that holds the input. */
const char *input_file(void);

/* A copy of the input with a NUL after it. */
const char *input_text(void);

/* Runs `cudiag WORDS...`, the last of which is NULL, and aborts unless it ends with EXIT_FINE or EXIT_TROUBLE. That
 * uses the arena, so what was in it is lost. */
void run_command(const char *const words[]);

/* Aborts unless it is JSON, in UTF-8. */
void require_loggable(const char *line);

#define REQUIRE(condition) ((condition) ? (void)0 : abort())
