#include "render/markdown.h"

#include "base/text.h"

#include <string.h>

/* A fence ends only at a line of at least as many backticks, with at most three spaces before them. No row is such a
 * line: it starts with a word of ours, or is indented by the width of the labels. */
const char *render_markdown_block(const char *rows, size_t most_bytes)
{
    if (strlen(rows) > most_bytes) {
        const char *end = memrchr(rows, '\n', most_bytes);

        rows = text_valid(text_slice(rows, end ? (size_t)(end - rows) : most_bytes));
        rows = text_format("%s\n  (cut short: --json has the rest)\n", rows);
    }
    return text_format("```text\n%s```\n", rows);
}
