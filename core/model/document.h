/* Changes to JSON that we wrote, which keep the members that we don't know. Each returns the new JSON in the arena, or
 * "" if memory ran out. */
#pragma once

#include "base/base.h"

/* `object` with a last member of this name, in place of any that it had. */
const char *json_with_member(const char *object, const char *name, const char *value_json);
const char *json_with_text(const char *object, const char *name, const char *text);

/* A member to a line, and with no character that could steer a terminal. */
const char *json_for_printing(const char *json);

/* What a text of a report or a record is, as far as that matters for keeping it private. */
enum text_role {
    TEXT_FREE,
    TEXT_VOCABULARY, /* our own word or number, such as a cause's id */
    TEXT_ARGUMENT,
    TEXT_HOST,
    TEXT_LINE_PREFIX,
    TEXT_FOREIGN_PROCESS, /* the name of one that is no part of the job */
    TEXT_VERSION,
    TEXT_JOB_ID,
    TEXT_SKIPPED_FILE,
    TEXT_LIBRARY_ERROR, /* which may be a compiler's log, with source in its indented lines */
    TEXT_SOURCE         /* a statement of the program */
};

/* `pid` is that of the process that the text describes, if there is one. */
typedef const char *text_rewriter(const char *text, enum text_role role, int64_t pid);

/* Replaces every text, in the document's order, with what `rewrite` returns. Members' names stay. */
const char *json_rewrite_texts(const char *json, text_rewriter *rewrite);
