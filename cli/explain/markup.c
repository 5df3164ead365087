#include "explain/markup.h"

#include "base/text.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEEPEST_ESCAPING = 3 /* a page that quotes a page has &amp;quot; */
};

/* In rising order. */
static const struct lookalike {
    uint32_t first;
    uint32_t last;
    const char *plain;
} lookalikes[] = {
    {0xa0, 0xa0, " "},                              /* no-break space */
    {0xad, 0xad, ""},                               /* soft hyphen */
    {0x61c, 0x61c, ""},                             /* Arabic letter mark */
    {0x2000, 0x200a, " "},                          /* spaces of set widths */
    {0x200b, 0x200f, ""},                           /* zero-width characters, and marks of direction */
    {0x2010, 0x2013, "-"},                          /* hyphens, and the en dash */
    {0x2014, 0x2014, "--"},                         /* em dash */
    {0x2018, 0x201b, "'"},                          /* single quotes */
    {0x201c, 0x201f, "\""},                         /* double quotes */
    {0x2026, 0x2026, "..."}, {0x2028, 0x2029, " "}, /* separators of lines and paragraphs */
    {0x202a, 0x202e, ""},                           /* embeddings and overrides of direction */
    {0x202f, 0x202f, " "},                          /* narrow no-break space */
    {0x205f, 0x205f, " "},                          /* mathematical space */
    {0x2060, 0x206f, ""},                           /* word joiner, and isolates of direction */
    {0x2212, 0x2212, "-"},                          /* minus sign */
    {0x2500, 0x2501, "-"},                          /* horizontal rules */
    {0x2502, 0x259f, "|"},                          /* the rest of box drawing, and blocks */
    {0x3000, 0x3000, " "},                          /* ideographic space */
    {0xfb00, 0xfb00, "ff"},                         /* a PDF's ligatures */
    {0xfb01, 0xfb01, "fi"},  {0xfb02, 0xfb02, "fl"},
    {0xfb03, 0xfb03, "ffi"}, {0xfeff, 0xfeff, ""}, /* byte order mark */
};

static const struct {
    const char *markup;
    const char *plain;
} spellings[] = {
    {"&amp;", "&"},      {"&lt;", "<"},     {"&gt;", ">"},     {"&quot;", "\""},  {"&apos;", "'"},  {"&nbsp;", " "},
    {"&lsquo;", "'"},    {"&rsquo;", "'"},  {"&ldquo;", "\""}, {"&rdquo;", "\""}, {"&ndash;", "-"}, {"&mdash;", "--"},
    {"&hellip;", "..."}, {"&lowbar;", "_"}, {"&grave;", "`"},  {"&shy;", ""},     {"```", ""},      {"**", ""},
};

static int compare_to_range(const void *key, const void *row)
{
    const uint32_t *character = key;
    const struct lookalike *range = row;

    return (*character > range->last) - (*character < range->first);
}

static const char *plain_character(uint32_t character)
{
    static char ascii[2];
    const struct lookalike *row = bsearch(&character, lookalikes, COUNT(lookalikes), sizeof *row, compare_to_range);

    if (row)
        return row->plain;
    ascii[0] = (char)character;
    return character >= ' ' && character <= '~' ? ascii : NULL;
}

/* Each of these returns how much markup `text` starts with, or 0, and sets `*plain` if it stands for something. */

static size_t match_lookalike(const char *text, const char **plain)
{
    uint32_t character;
    size_t length = isascii((unsigned char)*text) ? 0 : text_decode(text, &character);

    return length > 1 && (*plain = plain_character(character)) ? length : 0;
}

static size_t match_spelling(const char *text, const char **plain)
{
    for (size_t i = 0; i < COUNT(spellings); i++) {
        if (*text == *spellings[i].markup && starts_with(text, spellings[i].markup)) {
            *plain = spellings[i].plain;
            return strlen(spellings[i].markup);
        }
    }
    if (!starts_with(text, "&#"))
        return 0;

    bool is_hexadecimal = tolower((unsigned char)text[2]) == 'x';
    char *end;
    unsigned long character = strtoul(text + strlen("&#") + is_hexadecimal, &end, is_hexadecimal ? 16 : 10);
    if (*end != ';' || character > UINT32_MAX || !(*plain = plain_character((uint32_t)character)))
        return 0;
    return (size_t)(end + 1 - text);
}

/* A pager, a JSON string or syslog spells the escape character out, and a web page loses it. */
static size_t match_colour(const char *text)
{
    static const char *const escapes[] = {"\033", "^[",   "ESC",    "\\x1b",  "\\033", "\\u001b",
                                          "\\e",  "#033", "\u241b", "\ufffd", ""};

    for (size_t i = 0; i < COUNT(escapes); i++) {
        if (*text != (*escapes[i] ? *escapes[i] : '[') || !starts_with(text, escapes[i]) ||
            text[strlen(escapes[i])] != '[')
            continue;

        const char *start = text + strlen(escapes[i]) + 1;
        const char *end = start + strspn(start, "0123456789;?");
        if (*escapes[i] ? isalpha((unsigned char)*end) : *end == 'm' && end > start)
            return (size_t)(end + 1 - text);
    }
    return 0;
}

/* tput resets the character set along with the colour, and a terminal's link has its address around it. */
static size_t match_escape(const char *text)
{
    if (starts_with(text, "\033(B"))
        return strlen("\033(B");
    if (!starts_with(text, "\033]8;"))
        return 0;

    const char *end = text + 1 + strcspn(text + 1, "\a\033");
    return (size_t)(end - text) + (*end == '\a') + (starts_with(end, "\033\\") ? strlen("\033\\") : 0);
}

/* Only these, since a traceback has <module> and a kernel's name has <float>. */
static size_t match_tag(const char *text, const char **plain)
{
    const char *start = text + 1 + (text[1] == '/');
    size_t length = strspn(start, "abcdefghijklmnopqrstuvwxyz");
    const char *end = start + strcspn(start, "<>");
    char name[sizeof "blockquote"];

    if (length >= sizeof name || *end != '>' || !strchr(" />", start[length]))
        return 0;
    text_copy(name, length + 1, start);
    *plain = text_equal(name, "br") ? " " : "";
    return text_matches(name, "a,b,blockquote,br,code,div,em,i,p,pre,span,strong,wbr") ? (size_t)(end + 1 - text) : 0;
}

/* Markdown escapes punctuation, and a string in JSON or Python has \n where the message had a new line. */
static size_t match_backslash(const char *text, const char **plain)
{
    if (text[1] == 'n' && !islower((unsigned char)text[2])) {
        *plain = " ";
        return strlen("\\n");
    }
    if (!ispunct((unsigned char)text[1]))
        return 0;
    *plain = plain_character((unsigned char)text[1]);
    return strlen("\\_");
}

static size_t match_markup(const char *text, const char **plain)
{
    size_t length = match_lookalike(text, plain);

    if (length > 0)
        return length;
    *plain = "";
    if ((length = match_colour(text)) > 0)
        return length;
    switch (*text) {
    case '\033':
        return match_escape(text);
    case '<':
        return match_tag(text, plain);
    case '\\':
        return match_backslash(text, plain);
    case '&':
    case '`':
    case '*':
        return match_spelling(text, plain);
    default:
        return 0;
    }
}

/* The length of the text before the first byte that could start any markup. */
static size_t plain_length(const char *text)
{
    static const bool stops[SCHAR_MAX + 1] = {
        ['\0'] = true, ['\033'] = true, ['^'] = true, ['E'] = true, ['\\'] = true, ['#'] = true,
        ['['] = true,  ['<'] = true,    ['&'] = true, ['`'] = true, ['*'] = true};
    size_t length = 0;

    while (isascii((unsigned char)text[length]) && !stops[(unsigned char)text[length]])
        length++;
    return length;
}

static size_t remove_one_layer(char *text)
{
    char *end = text;

    for (const char *next = text; *next;) {
        const char *plain;
        size_t length = plain_length(next);

        if (length > 0) {
            end = (end == next ? end : (char *)memmove(end, next, length)) + length;
        } else if ((length = match_markup(next, &plain)) > 0) {
            while (*plain)
                *end++ = *plain++;
        } else {
            *end++ = *next++;
        }
        next += length;
    }
    *end = '\0';
    return (size_t)(end - text);
}

size_t remove_markup(char *text)
{
    size_t length = remove_one_layer(text);

    for (int depth = 1; depth < DEEPEST_ESCAPING && strchr(text, '&'); depth++)
        length = remove_one_layer(text);
    return length;
}
