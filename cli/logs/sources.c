#include "logs/sources.h"

#include "base/text.h"
#include "command/heap.h"
#include "logs/warnings.h"
#include "model/outline.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* The lines with one prefix, and the process that is writing them at present. */
struct source {
    const char *key;
    size_t process;
    int64_t header_line; /* 0 if the process has no header */
    bool is_readable;
    bool has_records;
    bool has_ended;
    bool follows_open_log; /* an earlier process under this prefix has not ended, and may still be writing */
    struct input_file *file;
};

static const char no_header[] = "the first line of this record's log is missing, so its process is not known";

static int compare_sources(const void *one, const void *other)
{
    return strcmp(((const struct source *)one)->key, ((const struct source *)other)->key);
}

static struct source *find_exactly(struct sources *sources, const char *key)
{
    struct source **found = tfind(&(struct source){.key = key}, &sources->by_key, compare_sources);

    return found ? *found : NULL;
}

/* A program that has not ended its own line leaves some words between the prefix and the record. */
static struct source *find_by_start(struct sources *sources, const char *key)
{
    char start[LONGEST_PREFIX];
    struct source *source = NULL;

    text_copy(start, sizeof start, key);
    for (char *space; !source && (space = strrchr(start, ' '));) {
        *space = '\0';
        source = find_exactly(sources, start);
    }
    return source;
}

static struct source *start_process(struct sources *sources, const char *key, bool is_readable, struct input_file *file)
{
    struct source *source = find_exactly(sources, key);
    bool follows_open_log = source && (!source->has_ended || source->follows_open_log);

    if (!source) {
        source = heap_resize(NULL, sizeof *source);
        source->key = heap_share(key);
        tsearch(source, &sources->by_key, compare_sources);
    }
    *source = (struct source){.key = source->key,
                              .process = sources->process_count,
                              .is_readable = is_readable,
                              .follows_open_log = follows_open_log,
                              .file = file};
    sources->process_count += is_readable;
    return source;
}

static bool lacks_records(const struct source *source)
{
    return source && source->is_readable && !source->has_records;
}

void sources_add_header(struct sources *sources, const struct prefix *prefix, struct log_record *header,
                        bool is_readable)
{
    if (lacks_records(find_exactly(sources, prefix->key)))
        warn_of_loss(header->file, header->line,
                     "two headers in a row: a log is cut short, or logs are mixed and no prefix tells them apart");
    sources->latest = start_process(sources, prefix->key, is_readable, header->file);
    sources->latest->header_line = header->line;
    header->process = sources->latest->process;
}

static bool is_ours(const struct log_record *record)
{
    return is_our_record(record->type, record->text, record->length);
}

/* A copy of stderr has failures and no header, and nothing is missing from it. */
static struct source *source_without_header(struct sources *sources, const struct prefix *prefix,
                                            const struct log_record *record)
{
    if (sources->latest && !sources->has_stable_prefixes && prefix->rank == UNKNOWN) {
        if (!sources->guessed_line && is_ours(record))
            sources->guessed_line = record->line;
        return sources->latest;
    }
    if (is_ours(record) && (sources->latest || !mentions_facts(record->text, record->length)))
        warn_of_loss(record->file, record->line, no_header);
    return mentions_facts(record->text, record->length) ? start_process(sources, prefix->key, true, record->file)
                                                        : NULL;
}

static void note_end(struct source *source, const struct log_record *record)
{
    if (source->has_ended && source->follows_open_log)
        warn_of_loss(record->file, record->line,
                     "a second end of one log: logs are mixed and no prefix tells them apart");
    else if (!source->header_line)
        warn_of_loss(record->file, record->line, no_header);
    source->has_ended = true;
}

bool sources_assign(struct sources *sources, const struct prefix *prefix, struct log_record *record)
{
    struct source *source = find_exactly(sources, prefix->key);

    sources->has_stable_prefixes |= source && source->header_line && *source->key;
    source = source ? source : find_by_start(sources, prefix->key);
    if (!source && prefix->rank == UNKNOWN)
        source = find_exactly(sources, "");
    source = source ? source : source_without_header(sources, prefix, record);
    if (!source || !source->is_readable)
        return false;
    if (record->type == RECORD_END && is_ours(record))
        note_end(source, record);
    source->has_records = true;
    record->process = source->process;
    return true;
}

static void finish_source(void *node)
{
    struct source *source = node;

    if (lacks_records(source) && !source->file->may_lack_failure)
        warn_of_loss(source->file, source->header_line, "no record follows this header, so its log may be cut short");
    free(source);
}

void sources_finish(struct sources *sources, struct input_file *file)
{
    if (sources->guessed_line && (sources->process_count > 1 || sources->has_stable_prefixes))
        warn_of_loss(file, sources->guessed_line,
                     "no header has this line's prefix, so the record went to the process of the last header");
    tdestroy(sources->by_key, finish_source);
}
