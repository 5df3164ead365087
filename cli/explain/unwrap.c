#include "explain/unwrap.h"

#include "base/text.h"
#include "command/heap.h"
#include "explain/margins.h"
#include "explain/markup.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    WINDOW_LINES = 256,
    NARROWEST_WRAP = 30,
    WIDEST_WRAP = 250,
    LINES_FOR_EACH_WRAP = 16, /* in a text with fewer full lines, the longest ones are so by chance */
    REPEATED_START = 12,
    UTF8_KIND_BITS = 0xc0,
    UTF8_CONTINUATION = 0x80
};

/* A line as it came, less its markup and margins. */
struct piece {
    int64_t number;
    size_t width; /* in characters, with its prefix */
    char *text;
};

enum wrapping {
    UNWRAPPED,
    AT_SPACES, /* as mail and editors do */
    ANYWHERE   /* as a terminal does */
};

struct unwrapper {
    struct traceback *traceback;
    struct piece pieces[WINDOW_LINES];
    size_t count;
    size_t width; /* that the pieces may have been wrapped to */
    enum wrapping wrapping;
    int64_t join_count;
    int64_t number; /* of the first piece of `line` */
    size_t length;
    char line[LONGEST_LINE];
    char *texts_end;
    char texts[WINDOW_LINES * (LONGEST_LINE + 1)]; /* of the pieces, one after another */
};

struct unwrapper *unwrapper_open(struct traceback *traceback)
{
    struct unwrapper *unwrapper = heap_resize(NULL, sizeof *unwrapper);

    memset(unwrapper, 0, offsetof(struct unwrapper, texts));
    unwrapper->traceback = traceback;
    unwrapper->texts_end = unwrapper->texts;
    traceback_begin(traceback);
    return unwrapper;
}

static bool starts_exception(const char *text)
{
    static const char *const endings[] = {"Error:", "Exception:", "Warning:"};
    size_t length = (size_t)(strchrnul(text, ' ') - text);

    for (size_t i = 0; length > 0 && text[length - 1] == ':' && i < COUNT(endings); i++) {
        if (length > strlen(endings[i]) && starts_with(text + length - strlen(endings[i]), endings[i]))
            return true;
    }
    return length == strlen("Traceback") && starts_with(text, "Traceback");
}

/* Several ranks or threads print the same line, which is then often the widest. */
static bool may_continue(const struct piece *piece)
{
    const char *next = piece[1].text;

    return piece[1].number == piece->number + 1 && *piece->text && *next && (next[0] != ' ' || next[1] != ' ') &&
           strncmp(piece->text, next, REPEATED_START) != 0 && !starts_exception(next);
}

static bool is_full(const struct unwrapper *unwrapper, const struct piece *piece)
{
    return piece->width + strlen(" ") + (size_t)(strchrnul(piece[1].text, ' ') - piece[1].text) > unwrapper->width;
}

/* A line that a terminal broke after a space may have lost the space. */
static bool reaches_edge(const struct unwrapper *unwrapper, const struct piece *piece)
{
    return piece->width + strlen(" ") >= unwrapper->width;
}

/* A long path has no space to be broken at, so it may stick out. */
static size_t wrap_width(const struct unwrapper *unwrapper)
{
    size_t width = 0;

    for (const struct piece *piece = unwrapper->pieces; piece < unwrapper->pieces + unwrapper->count; piece++) {
        if (piece->width > width && strchr(piece->text + strspn(piece->text, " "), ' '))
            width = piece->width;
    }
    return width;
}

/* A message seldom starts in lower case, with a quoted name, or with a single space. */
static bool starts_in_mid_sentence(const char *text)
{
    return islower((unsigned char)*text) || *text == '`' || *text == ' ';
}

static void find_wrapping(struct unwrapper *unwrapper)
{
    size_t evidence = 0;
    size_t exact = 0;
    size_t ragged = 0;

    unwrapper->width = wrap_width(unwrapper);
    unwrapper->wrapping = UNWRAPPED;
    if (unwrapper->width < NARROWEST_WRAP || unwrapper->width > WIDEST_WRAP)
        return;
    for (const struct piece *piece = unwrapper->pieces; piece + 1 < unwrapper->pieces + unwrapper->count; piece++) {
        if (!is_full(unwrapper, piece) || !may_continue(piece))
            continue;
        evidence += starts_in_mid_sentence(piece[1].text) ? 2 : 1;
        exact += piece->width == unwrapper->width;
        ragged += !reaches_edge(unwrapper, piece);
    }
    if (evidence >= 2 && evidence * LINES_FOR_EACH_WRAP >= unwrapper->count)
        unwrapper->wrapping = exact > ragged && exact > 1 ? ANYWHERE : AT_SPACES;
}

/* What stood between the line so far, which ends with `piece`, and the next piece: "", " ", or NULL for a line's end.
 */
static const char *separator_after(const struct unwrapper *unwrapper, const struct piece *piece)
{
    const char *next = piece[1].text;

    if (!may_continue(piece))
        return NULL;

    const char *known = known_separator(unwrapper->line, next);
    if (known || unwrapper->wrapping == UNWRAPPED)
        return known;
    if (unwrapper->wrapping == ANYWHERE)
        return piece->width == unwrapper->width ? "" : reaches_edge(unwrapper, piece) ? " " : NULL;
    if (!is_full(unwrapper, piece))
        return NULL;
    /* A word is broken all the same if it is wider than a line, and no space follows an opening quote. */
    bool is_broken_word = !strchr(piece->text, ' ') || text_matches(piece->text, "* `,* ',* \",*(");
    return piece->width == unwrapper->width && is_broken_word ? "" : " ";
}

static bool has_odd_space(const char *text, size_t length)
{
    unsigned char found = 0;

    for (size_t i = 0; i < length; i++)
        found |= (text[i] == '\t') | ((text[i] == ' ') & (text[i + 1] == ' '));
    return found;
}

/* A web page and a justified paragraph change the number of spaces between words. */
static void append(struct unwrapper *unwrapper, const char *text)
{
    char *end = unwrapper->line + unwrapper->length;
    bool follows_space = end == unwrapper->line || end[-1] == ' ';
    size_t length = strnlen(text, LONGEST_LINE - 1 - unwrapper->length);

    if (*text != ' ' && !has_odd_space(text, length)) {
        end = mempcpy(end, text, length);
        text += length;
    }
    for (; *text && end < unwrapper->line + LONGEST_LINE - 1; text++) {
        bool is_space = *text == ' ' || *text == '\t';

        *end = (char)(is_space ? ' ' : *text);
        end += !(is_space && follows_space);
        follows_space = is_space;
    }
    *end = '\0';
    unwrapper->length = (size_t)(end - unwrapper->line);
}

static void end_line(struct unwrapper *unwrapper, int64_t last_number)
{
    if (unwrapper->length > 0 && unwrapper->line[unwrapper->length - 1] == ' ')
        unwrapper->line[unwrapper->length - 1] = '\0';
    read_traceback_line(unwrapper->traceback, unwrapper->line, unwrapper->number, last_number - unwrapper->join_count);
    unwrapper->length = 0;
    unwrapper->number = 0;
}

static void add_piece(struct unwrapper *unwrapper, struct piece piece)
{
    size_t length = strnlen(piece.text, LONGEST_LINE);

    piece.text = memmove(unwrapper->texts_end, piece.text, length);
    piece.text[length] = '\0';
    unwrapper->texts_end += length + 1;
    unwrapper->pieces[unwrapper->count++] = piece;
}

/* The last piece waits for the one after it, unless the text has ended. */
static void pass_on(struct unwrapper *unwrapper, bool has_ended)
{
    const struct piece *last = &unwrapper->pieces[unwrapper->count - 1];

    find_wrapping(unwrapper);
    for (const struct piece *piece = unwrapper->pieces; piece < last + has_ended; piece++) {
        unwrapper->number = unwrapper->number ? unwrapper->number : piece->number;
        append(unwrapper, piece->text);

        bool has_room = unwrapper->length < LONGEST_LINE - WIDEST_WRAP;
        const char *separator = piece < last && has_room ? separator_after(unwrapper, piece) : NULL;
        if (separator)
            append(unwrapper, separator);
        else
            end_line(unwrapper, piece->number);
        unwrapper->join_count += separator != NULL;
    }
    unwrapper->count = 0;
    unwrapper->texts_end = unwrapper->texts;
    if (!has_ended)
        add_piece(unwrapper, *last);
}

static size_t width_of(const char *text, size_t length)
{
    size_t width = 0;

    for (size_t i = 0; i < length; i++)
        width += ((unsigned char)text[i] & UTF8_KIND_BITS) != UTF8_CONTINUATION;
    return width;
}

const char *unwrap_line(char *text, size_t length, int64_t number, void *context)
{
    struct unwrapper *unwrapper = context;

    (void)length;
    remove_markup(text);
    remove_frame(text);
    add_piece(unwrapper, (struct piece){number, width_of(text, strlen(text)), after_prefixes(text)});
    if (unwrapper->count == WINDOW_LINES)
        pass_on(unwrapper, false);
    return NULL;
}

void unwrapper_close(struct unwrapper *unwrapper)
{
    if (unwrapper->count > 0)
        pass_on(unwrapper, true);
    free(unwrapper);
}
