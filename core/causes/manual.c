#include "causes/manual.h"

#include "base/text.h"
#include "causes/causes.h"

#include <string.h>

enum {
    PAGE_WIDTH = 116
};

const struct manual_entry manual_entries[] = {
#define RULE(name, function, stages)
#define CAUSE(name, stages) {name##_cause.id, &name##_page},
#include "causes/causes.def"
    {0},
};

/* No two entries have the same. */
static int64_t position_of(const struct manual_entry *entry, bool by_topic)
{
    int64_t rank = entry->page->rank ? entry->page->rank : INT16_MAX;

    return (by_topic ? (int64_t)entry->page->topic << 32 : 0) + (rank << 16) + (entry - manual_entries);
}

static const struct manual_entry *next_entry(const struct manual_entry *previous, bool by_topic)
{
    const struct manual_entry *next = NULL;

    for (const struct manual_entry *entry = manual_entries; entry->page; entry++) {
        int64_t position = position_of(entry, by_topic);

        if ((!previous || position > position_of(previous, by_topic)) &&
            (!next || position < position_of(next, by_topic)))
            next = entry;
    }
    return next;
}

const struct manual_entry *next_by_rank(const struct manual_entry *previous)
{
    return next_entry(previous, false);
}

const struct manual_entry *next_by_topic(const struct manual_entry *previous)
{
    return next_entry(previous, true);
}

const struct manual_entry *manual_entry_named(const char *id)
{
    for (const struct manual_entry *entry = manual_entries; entry->page; entry++) {
        if (text_equal(entry->id, id))
            return entry;
    }
    return NULL;
}

static const char *paragraph(const char *lead, const char *sentences)
{
    const char *rest = text_format("%s%s", lead, sentences);
    const char *lines = "";

    for (const char *space; strlen(rest) > PAGE_WIDTH && (space = memrchr(rest, ' ', PAGE_WIDTH)); rest = space + 1)
        lines = text_format("%s%.*s\n", lines, (int)(space - rest), rest);
    return text_format("\n%s%s\n", lines, rest);
}

const char *page_text(const struct cause_page *page)
{
    return text_format("%s\n%s%s%s", page->summary, paragraph("", page->details), paragraph("What to do: ", page->fix),
                       paragraph("How cudiag knows: ", page->evidence));
}
