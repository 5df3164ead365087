/* The causes' pages, for `cudiag explain` and for docs/causes.md. */
#pragma once

#include "causes/common/page.h"

#include <stddef.h>

struct manual_entry {
    const char *id;
    const struct cause_page *page;
};

/* In the order of causes.def, and then one with no page. */
extern const struct manual_entry manual_entries[];

/* Each goes through all causes, from NULL to NULL: the commonest first, or so within each topic. */
const struct manual_entry *next_by_rank(const struct manual_entry *previous);
const struct manual_entry *next_by_topic(const struct manual_entry *previous);

/* NULL if there is no such cause. */
const struct manual_entry *manual_entry_named(const char *id);

/* The page as paragraphs of Markdown, of which the first is its summary. Needs the arena. */
const char *page_text(const struct cause_page *page);
