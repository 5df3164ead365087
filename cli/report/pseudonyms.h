/* Stand-ins for names, and their use in free text. All of these need the one arena that the report is in. */
#pragma once

#include "base/base.h"

enum secret {
    USER,
    HOST,
    PROCESS,
    TEXT,
    ADDRESS,
    IP_ADDRESS,
    GPU_UUID,
    SECRET_COUNT
};

/* As in "host-2": numbered as they are first asked for, so that a pseudonym says nothing of the name. */
const char *pseudonym(enum secret kind, const char *name);

/* Has `with_pseudonyms` replace this wherever it is not part of a longer word. The first to claim a text keeps it. */
void hide_phrase(const char *phrase, const char *replacement);

/* The same, unless the word is so ordinary that it reveals nothing and its loss would spoil sentences and paths. */
void hide_word(const char *word, const char *replacement);

/* The same for a host, and for any that differs from it only in its digits, as a cluster's nodes do. */
void hide_host(const char *name);

/* Also replaces what has the shape of a pointer, an IP address or a GPU's UUID. */
const char *with_pseudonyms(const char *text);
