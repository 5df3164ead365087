/* Markdown has no rows of its own: it frames those of the text form, so that a new row appears in both. */
#pragma once

#include "base/base.h"

/* A fenced block of what render.h gives, cut at a line's end if it has more than `most_bytes`. Needs the arena. */
const char *render_markdown_block(const char *rows, size_t most_bytes);
