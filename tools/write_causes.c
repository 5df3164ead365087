/* Prints docs/causes.md, from the page that each cause has in core/causes/. */
#include "base/arena.h"
#include "causes/manual.h"

#include <stdio.h>

static const char introduction[] =
    "# Causes\n"
    "\n"
    "<!-- `make docs` writes this page from core/causes/. -->\n"
    "\n"
    "Look up the id from your message's first line, `cudiag: error[ID]`, here or with `cudiag explain ID`. An id is\n"
    "stable, and scripts may match on it. Bare numbers on this page are the driver's statuses.\n"
    "\n"
    "A headline says \"probably\" or \"possibly\" unless the evidence proves the cause. What failed inside the call\n"
    "outranks the state of the machine: a nearly full GPU is normal in a healthy job, and explains nothing when the\n"
    "inner status is an assertion. [Messages](messages.md#which-failures-are-printed) says when one is printed, and\n"
    "[Limits](limits.md#what-has-only-been-simulated) which causes have only been simulated.\n"
    "\n"
    "| What you saw | Causes |\n"
    "|---|---|\n";

static const char *const topics[TOPIC_COUNT] = {
    [TOPIC_START] = "[It won't start](wont-start.md)",
    [TOPIC_MEMORY] = "[Out of memory](out-of-memory.md)",
    [TOPIC_FAULT] = "[An illegal address or an assertion](illegal-address.md)",
    [TOPIC_REJECTED] = "[A call was rejected](checker.md)",
    [TOPIC_RANKS] = "NCCL failed",
    [TOPIC_DEATH] = "[It crashed or was killed](crash.md)",
    [TOPIC_OTHER] = "Anything else",
};

static void print_index_row(enum topic topic)
{
    const char *separator = "";

    printf("| %s |", topics[topic]);
    for (const struct manual_entry *entry = NULL; (entry = next_by_topic(entry));) {
        if (entry->page->topic == topic) {
            printf("%s [%s](#%s)", separator, entry->id, entry->id);
            separator = ",";
        }
    }
    puts(" |");
}

int main(void)
{
    arena_open();
    fputs(introduction, stdout);
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
        print_index_row(topic);
    for (const struct manual_entry *entry = NULL; (entry = next_by_topic(entry));)
        printf("\n## `%s`\n\n%s", entry->id, page_text(entry->page));
    arena_close();
    return 0;
}
