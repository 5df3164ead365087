#include "explain/traceback.h"

#include "base/text.h"
#include "cuda/libraries.h"
#include "explain/line.h"
#include "explain/watch.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* What PyTorch writes between a status and its call. */
#define PYTORCHS_CALL " when calling "
#define REQUEST "tried to allocate "
#define IN_USE "of the allocated memory "

enum {
    LONGEST_WORD = 96,
    WORD_SLOTS = 1 << 15,
    WORD_FILTER_BITS = 18,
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

static void note_status(struct traceback *traceback, const struct status *status, const struct line *line)
{
    int place = 0;

    if (!status || status->value == 0)
        return;
    traceback->last_status_place = line->place;
    if (traceback->status_count == 0)
        traceback->status_place = line->place;
    while (place < traceback->status_count && traceback->statuses[place].status != status)
        place++;
    if (place == traceback->status_count && place < MOST_STATUSES) {
        traceback->statuses[place].status = status;
        traceback->statuses[traceback->status_count++].quote = quote_of(line);
    }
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

static enum function function_named(const char *name)
{
    char versioned[LONGEST_WORD + sizeof "_v2"];
    bool per_thread;

    memcpy(stpcpy(versioned, name), "_v2", sizeof "_v2");

    enum function function = api_find(versioned, &per_thread);
    return function ? function : api_find(name, &per_thread);
}

static void note_call(struct traceback *traceback, const char *name, const struct line *line)
{
    int64_t status_place = traceback->status_count ? traceback->status_place : line->place;
    bool is_nearer = !traceback->call || line->place - status_place < llabs(traceback->call_place - status_place);
    enum function function = is_nearer ? function_named(name) : NO_FUNCTION;

    if (function) {
        traceback->call = function;
        traceback->call_place = line->place;
    }
}

enum function failing_call(const struct traceback *traceback)
{
    bool is_near = traceback->status_count && llabs(traceback->call_place - traceback->status_place) <= NEAR;

    return is_near ? traceback->call : NO_FUNCTION;
}

static void copy_word(char *word, size_t room, const char *start)
{
    size_t length = word_length(start);

    text_copy(word, length < room ? length + 1 : room, start);
}

/* Every byte of the text comes this way. Besides CUDA's own, these are the starts of `prefixes`. */
static bool may_be_name(const char *text)
{
    static const char second_letters[UCHAR_MAX + 1][sizeof "cv"] = {
        ['c'] = "uu", ['C'] = "UU", ['n'] = "cv", ['N'] = "VV", ['g'] = "pp", ['r'] = "uu", ['d'] = "rr"};
    const char *second = second_letters[(unsigned char)text[0]];

    return second[0] && (text[1] == second[0] || text[1] == second[1]);
}

/* Says whether the word is spelled as a function or a status could be. */
static bool respell(char word[LONGEST_WORD], const char *start)
{
    for (const struct pair *prefix = prefixes; prefix < prefixes + COUNT(prefixes); prefix++) {
        const char *rest =
            *start == *prefix->phrases && starts_with(start, prefix->phrases) ? start + strlen(prefix->phrases) : NULL;

        if (rest && isalpha((unsigned char)*rest)) {
            char *end = stpcpy(word, prefix->name);

            copy_word(end, LONGEST_WORD - (size_t)(end - word), rest);
            *end = (char)toupper((unsigned char)*end);
            return true;
        }
    }
    copy_word(word, LONGEST_WORD, start);
    return text_matches(word, "cu*,CU*,nccl*,nv*,NV*");
}

static void read_words(struct traceback *traceback, const struct line *line)
{
    char word[LONGEST_WORD];

    for (const char *start = line->text; *start; start++) {
        if (!may_be_name(start) || (start > line->text && is_word_character(start[-1])))
            continue;
        if (respell(word, start) && strlen(word) > strlen("cuda")) {
            note_status(traceback, status_named(word), line);
            note_call(traceback, word, line);
        }
    }
}

static void read_call_in_words(void *traceback, const struct line *line, const void *row)
{
    const struct pair *call = row;

    if (says(line, call->phrases))
        note_call(traceback, call->name, line);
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

static void read_spelled_status(void *context, const struct line *line, const void *unused)
{
    struct traceback *traceback = context;

    (void)unused;
    if (traceback->last_status_place != line->place && says(line, about_cuda))
        note_status(traceback, spelled_status(line), line);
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

static void read_cause(void *traceback, const struct line *line, const void *cause)
{
    for (enum standing standing = DECISIVE; standing <= USUAL; standing++) {
        if (*phrases_of(cause, standing) && says(line, phrases_of(cause, standing)))
            note_match(traceback, cause, standing, line);
    }
}

static void read_request(void *traceback, const struct line *line, const void *cause)
{
    if (bytes_after(line, REQUEST) > bytes_after(line, "total capacity of "))
        note_match(traceback, cause, DECISIVE, line);
}

/* PyTorch speaks of fragmentation in every such message, whatever its figures say. */
static void read_idle_memory(void *traceback, const struct line *line, const void *cause)
{
    const double idle = bytes_after(line, "allocated by pytorch, and ");

    if (idle > bytes_after(line, REQUEST) && idle > bytes_after(line, IN_USE) / 3) {
        ((struct traceback *)traceback)->shows_fragmentation = true;
        note_match(traceback, cause, SUGGESTED, line);
    }
}

/* The hashes of each word of the known phrases, and of each two in a row. 0 is a free slot. */
static uint64_t known_words[WORD_SLOTS];

/* A bit for each of those. It is sparse, so a word that is not known is seldom a mispredicted branch. */
static uint8_t word_filter[(1 << WORD_FILTER_BITS) / CHAR_BIT];

/* FNV-1a, of the text in lower case. */
static uint64_t hash_on(uint64_t hash, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)(text[i] | CASE_BIT)) * 0x100000001b3;
    return hash;
}

static uint64_t *slot_of_words(uint64_t hash)
{
    size_t slot = hash % WORD_SLOTS;

    while (known_words[slot] && known_words[slot] != hash)
        slot = (slot + 1) % WORD_SLOTS;
    return &known_words[slot];
}

static size_t place_in_filter(uint64_t hash)
{
    return hash % (1 << WORD_FILTER_BITS);
}

static void learn_hash(uint64_t hash)
{
    word_filter[place_in_filter(hash) / CHAR_BIT] |= 1 << place_in_filter(hash) % CHAR_BIT;
    *slot_of_words(hash) = hash;
}

static bool is_known_hash(uint64_t hash)
{
    return word_filter[place_in_filter(hash) / CHAR_BIT] >> place_in_filter(hash) % CHAR_BIT & 1 &&
           *slot_of_words(hash);
}

/* A word may begin or end at an underscore. */
static void learn_words(const char *phrases)
{
    for (const char *start = phrases; *start; start++) {
        if (!is_word_character(*start) || (start > phrases && isalnum((unsigned char)start[-1])))
            continue;

        const char *last = start + word_length(start);
        last += *last == ' ' ? 1 + word_length(last + 1) : 0;
        for (const char *end = start + 1; end <= last; end++) {
            if (!isalnum((unsigned char)*end))
                learn_hash(hash_on(1, start, (size_t)(end - start)));
        }
    }
}

void traceback_begin(struct traceback *traceback)
{
    *traceback = (struct traceback){0};
    forget_watches();
    learn_words(PYTORCHS_CALL);
    for (size_t i = 0; i < COUNT(calls_in_words); i++)
        watch_for(calls_in_words[i].phrases, read_call_in_words, traceback, &calls_in_words[i]);
    for (size_t i = 0; i < COUNT(spellings); i++) {
        watch_for(spellings[i].phrases, read_spelled_status, traceback, NULL);
        learn_words(spellings[i].phrases);
    }
    for (size_t i = 0; i < COUNT(numbered_statuses); i++)
        watch_for(numbered_statuses[i].phrases, read_spelled_status, traceback, NULL);
    for (const struct manual_entry *cause = manual_entries; cause->page; cause++) {
        for (enum standing standing = DECISIVE; standing <= USUAL; standing++) {
            watch_for(phrases_of(cause, standing), read_cause, traceback, cause);
            learn_words(phrases_of(cause, standing));
        }
    }
    watch_for(REQUEST, read_request, traceback, manual_entry_named("memory-request"));
    watch_for(IN_USE, read_idle_memory, traceback, manual_entry_named("memory-own"));
    watch_for_setting(&traceback->setting);
}

void read_traceback_line(struct traceback *traceback, const char *text, int64_t number, int64_t place)
{
    struct line line;

    traceback->line_count = number;
    prepare_line(&line, text, number, place);
    read_words(traceback, &line);
    read_watched_phrases(&line);
    if (traceback->last_status_place != place)
        note_status(traceback, status_of_call(traceback, &line), &line);
}

static bool is_known_name(const char *text)
{
    char word[LONGEST_WORD];

    return may_be_name(text) && respell(word, text) && (function_named(word) || status_named(word));
}

const char *known_separator(const char *before, const char *after)
{
    const char *end = before + strlen(before);
    const char *last = end;

    while (last > before && is_word_character(last[-1]))
        last--;

    size_t first = (size_t)(end - last);
    size_t second = word_length(after);
    char glued[LONGEST_WORD];

    if (first == 0 || second == 0 || first + second >= LONGEST_WORD)
        return NULL;
    *(char *)mempcpy(mempcpy(glued, last, first), after, second) = '\0';
    if (is_known_name(glued))
        return "";
    if (!islower((unsigned char)*after))
        return NULL;

    uint64_t hash = hash_on(1, last, first);
    if (is_known_hash(hash_on(hash_on(hash, " ", 1), after, second)))
        return " ";
    return is_known_hash(hash_on(hash, after, second)) ? "" : NULL;
}
