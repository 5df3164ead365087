/* Gives a traceback the lines that the program wrote, from text that was copied, quoted, and perhaps wrapped. */
#pragma once

#include "explain/traceback.h"

struct unwrapper;

struct unwrapper *unwrapper_open(struct traceback *traceback);

/* A `line_visitor` whose context is an unwrapper. It keeps some lines back, to see how wide they are. */
const char *unwrap_line(char *text, size_t length, int64_t number, void *context);

/* Passes on the lines that were kept back. */
void unwrapper_close(struct unwrapper *unwrapper);
