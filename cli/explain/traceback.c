#include "explain/traceback.h"

#include "base/text.h"
#include "cuda/libraries.h"
#include "explain/line.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

/* What PyTorch writes between a status and its call. */
#define PYTORCHS_CALL " when calling "

enum {
    LONGEST_WORD = 96,
    NEAR = 3 /* lines from a status to its call: llama.cpp has it two after, and CuPy two before */
};

static const char about_cuda[] = "cuda|blas|cusolver|dnn|nccl|gpu|xla|jax|cupy";

static const struct pair spellings[] = {
#define SPELLING(status, phrases) {#status, phrases},
#include "explain/spellings.def"
#undef SPELLING
};

/* Each phrase is followed by a number. */
static const struct pair numbered_statuses[] = {
    {"cublas", "cublas error "},
    {"cusolver", "cusolver error: "},
    {"cuda", "cuda error "},
    {"cuda", "cuda failure "},
};

/* What JAX and CuPy write for the start of a function's name. */
static const struct pair prefixes[] = {
    {"cusolver", "gpusolver"}, {"cublas", "gpublas"}, {"cusparse", "gpusparse"},
    {"cuda", "gpu"},           {"cublas", "cublas."}, {"cusolverDn", "cusolver."},
    {"cuda", "runtime."},      {"cu", "driver."},     {"nvrtc", "nvrtc."},
};

static const struct pair calls_in_words[] = {
    {"cublasCreate", "create cublas handle"},
    {"cudnnCreate", "create cudnn handle"},
    {"cusolverDnCreate", "create cusolverdn instance"},
};

static struct quote quote_of(const struct line *line)
{
    struct quote quote = {.line = line->number};

    text_copy(quote.text, sizeof quote.text, line->text);
    return quote;
}

/* Returns whether it is a failure's status. */
static bool note_status(struct traceback *traceback, const struct status *status, const struct line *line)
{
    int place = 0;

    if (!status || status->value == 0)
        return false;
    if (traceback->status_count == 0)
        traceback->status_place = line->place;
    while (place < traceback->status_count && traceback->statuses[place].status != status)
        place++;
    if (place == traceback->status_count && place < MOST_STATUSES) {
        traceback->statuses[place].status = status;
        traceback->statuses[traceback->status_count++].quote = quote_of(line);
    }
    return true;
}

static void note_match(struct traceback *traceback, const struct manual_entry *cause, enum standing standing,
                       const struct line *line)
{
    for (int i = 0; i < traceback->match_count; i++) {
        if (traceback->matches[i].cause == cause && traceback->matches[i].standing == standing)
            return;
    }
    if (traceback->match_count < MOST_MATCHES)
        traceback->matches[traceback->match_count++] = (struct phrase_match){cause, standing, quote_of(line)};
}

static void note_call(struct traceback *traceback, const char *name, const struct line *line)
{
    int64_t status_place = traceback->status_count ? traceback->status_place : line->place;
    bool is_nearer = !traceback->call || line->place - status_place < llabs(traceback->call_place - status_place);
    char versioned[2 * LONGEST_WORD];
    bool per_thread;

    snprintf(versioned, sizeof versioned, "%s_v2", name);

    enum function function = api_find(versioned, &per_thread);
    function = function ? function : api_find(name, &per_thread);
    if (function && is_nearer) {
        traceback->call = function;
        traceback->call_place = line->place;
    }
}

enum function failing_call(const struct traceback *traceback)
{
    bool is_near = traceback->status_count && llabs(traceback->call_place - traceback->status_place) <= NEAR;

    return is_near ? traceback->call : NO_FUNCTION;
}

static void respell(char word[LONGEST_WORD], const char *start)
{
    snprintf(word, LONGEST_WORD, "%.*s", (int)strspn(start, LETTERS), start);
    for (const struct pair *prefix = prefixes; prefix < prefixes + COUNT(prefixes); prefix++) {
        const char *rest = starts_with(start, prefix->phrases) ? start + strlen(prefix->phrases) : NULL;

        if (rest && isalpha((unsigned char)*rest)) {
            snprintf(word, LONGEST_WORD, "%s%c%.*s", prefix->name, toupper((unsigned char)*rest),
                     (int)strspn(rest + 1, LETTERS), rest + 1);
            return;
        }
    }
}

/* Returns whether a status is named. */
static bool read_words(struct traceback *traceback, const struct line *line)
{
    bool has_status = false;
    char word[LONGEST_WORD];

    for (const char *start = line->text; *(start += strcspn(start, LETTERS)); start += strspn(start, LETTERS)) {
        respell(word, start);
        if (!text_matches(word, "cu*,CU*,nccl*,nv*,NV*"))
            continue;
        if (text_matches(word, "*_*_*,CUFFT_*,cudaError*,nccl*"))
            has_status |= note_status(traceback, status_named(word), line);
        note_call(traceback, word, line);
    }
    for (size_t i = 0; i < COUNT(calls_in_words); i++) {
        if (says(line, calls_in_words[i].phrases))
            note_call(traceback, calls_in_words[i].name, line);
    }
    return has_status;
}

/* Words come before numbers, which the runtime changed in CUDA 10.1. */
static const struct status *spelled_status(const struct line *line)
{
    for (size_t i = 0; i < COUNT(spellings); i++) {
        if (says(line, spellings[i].phrases))
            return status_named(spellings[i].name);
    }
    for (size_t i = 0; i < COUNT(numbered_statuses); i++) {
        const char *number = number_after(line, numbered_statuses[i].phrases);

        if (number)
            return status_numbered(numbered_statuses[i].name, strtol(number, NULL, 10));
    }
    return NULL;
}

/* As a program's own check prints it: a call, and then a bare number. */
static const struct status *status_of_call(const struct traceback *traceback, const struct line *line)
{
    static const char *const phrases[] = {"failed: ", "failed with ", "returned ", "status ", "code ", "code="};

    for (size_t i = 0; traceback->call_place == line->place && i < COUNT(phrases); i++) {
        const char *number = number_after(line, phrases[i]);

        if (number)
            return status_numbered(library_id(api_library(traceback->call)), strtol(number, NULL, 10));
    }
    return NULL;
}

/* `standing` is USUAL or better. */
static const char *phrases_of(const struct manual_entry *cause, enum standing standing)
{
    if (standing == DECISIVE)
        return cause->page->decisive_phrases;
    return standing == SUGGESTED ? cause->page->suggestive_phrases : cause->page->usual_phrases;
}

static void read_phrases(struct traceback *traceback, const struct line *line)
{
    for (const struct manual_entry *cause = manual_entries; cause->page; cause++) {
        for (enum standing standing = DECISIVE; standing <= USUAL; standing++) {
            if (*phrases_of(cause, standing) && says(line, phrases_of(cause, standing)))
                note_match(traceback, cause, standing, line);
        }
    }
    if (bytes_after(line, "tried to allocate ") > bytes_after(line, "total capacity of "))
        note_match(traceback, manual_entry_named("memory-request"), DECISIVE, line);
}

void read_traceback_line(struct traceback *traceback, const char *text, int64_t number, int64_t place)
{
    struct line line;

    traceback->line_count = number;
    prepare_line(&line, text, number, place);
    if (!read_words(traceback, &line) &&
        !(says(&line, about_cuda) && note_status(traceback, spelled_status(&line), &line)))
        note_status(traceback, status_of_call(traceback, &line), &line);
    read_phrases(traceback, &line);
    read_setting(&traceback->setting, &line);
}

static bool is_known_name(const char *text)
{
    char word[LONGEST_WORD];
    char versioned[2 * LONGEST_WORD];
    bool per_thread;

    respell(word, text);
    snprintf(versioned, sizeof versioned, "%s_v2", word);
    return text_matches(word, "cu*,CU*,nccl*,nv*,NV*") &&
           (api_find(word, &per_thread) || api_find(versioned, &per_thread) || status_named(word));
}

static bool has_whole_words(const char *phrases, const char *words)
{
    for (const char *found = phrases; (found = strcasestr(found, words)); found++) {
        if ((found == phrases || !isalnum((unsigned char)found[-1])) && !isalnum((unsigned char)found[strlen(words)]))
            return true;
    }
    return false;
}

static bool is_in_known_phrase(const char *words)
{
    for (size_t i = 0; i < COUNT(spellings); i++) {
        if (has_whole_words(spellings[i].phrases, words))
            return true;
    }
    for (const struct manual_entry *cause = manual_entries; cause->page; cause++) {
        for (enum standing standing = DECISIVE; standing <= USUAL; standing++) {
            if (has_whole_words(phrases_of(cause, standing), words))
                return true;
        }
    }
    return has_whole_words(PYTORCHS_CALL, words);
}

const char *known_separator(const char *before, const char *after)
{
    const char *last = before + strlen(before);
    int length = (int)strspn(after, LETTERS);
    char glued[LONGEST_WORD];
    char spaced[LONGEST_WORD];

    while (last > before && strchr(LETTERS, last[-1]))
        last--;
    if (!*last || length == 0)
        return NULL;
    snprintf(glued, sizeof glued, "%s%.*s", last, length, after);
    snprintf(spaced, sizeof spaced, "%s %.*s", last, length, after);
    if (is_known_name(glued))
        return "";
    if (!islower((unsigned char)*after))
        return NULL;
    return is_in_known_phrase(spaced) ? " " : is_in_known_phrase(glued) ? "" : NULL;
}
