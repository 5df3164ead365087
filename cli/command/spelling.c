#include "command/spelling.h"

#include <ctype.h>
#include <string.h>

enum {
    MOST_EDITS = 3,
    LETTERS_PER_EDIT = 4
};

/* Whether adding, dropping, changing or swapping letters, at most `edits` times, makes one of the other. */
static bool is_within(const char *typed, const char *name, size_t edits) // NOLINT(misc-no-recursion)
{
    while (*typed && tolower((unsigned char)*typed) == tolower((unsigned char)*name)) {
        typed++;
        name++;
    }
    if (!*typed || !*name)
        return strlen(typed) + strlen(name) <= edits;
    if (edits-- == 0)
        return false;
    if (typed[0] == name[1] && typed[1] == name[0] && is_within(typed + 2, name + 2, edits))
        return true;
    return is_within(typed + 1, name, edits) || is_within(typed, name + 1, edits) ||
           is_within(typed + 1, name + 1, edits);
}

void consider_name(struct suggestion *suggestion, const char *name)
{
    for (size_t edits = 0; edits <= MOST_EDITS && edits * LETTERS_PER_EDIT <= strlen(name) + 1; edits++) {
        if ((!suggestion->name || edits < suggestion->edits) && is_within(suggestion->typed, name, edits)) {
            suggestion->name = name;
            suggestion->edits = edits;
        }
    }
}
