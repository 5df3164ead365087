#include "logs/prefix.h"

#include "base/text.h"
#include "logs/timestamp.h"
#include "model/model.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_RANK_DIGITS = 6
};

static const char digits[] = "0123456789";
static const char byte_order_mark[] = "\xef\xbb\xbf";

/* The rank at `text`, if `after` follows it. */
static int64_t rank_before(const char *text, const char *after)
{
    size_t count = strspn(text, digits);

    if (count == 0 || count > MOST_RANK_DIGITS || !starts_with(text + count, after))
        return UNKNOWN;
    return strtol(text, NULL, 10);
}

int64_t take_label(char **line)
{
    char *start = *line + (starts_with(*line, byte_order_mark) ? strlen(byte_order_mark) : 0);

    if (*start == '{')
        return UNKNOWN;
    start += timestamp_length(start);
    start += strspn(start, " ");

    int64_t label = rank_before(start, ":");
    char *rest = start + strspn(start, digits) + 1;
    if (label == UNKNOWN || (*rest && *rest != ' '))
        return UNKNOWN;
    *line = rest + (*rest == ' ');
    return label;
}

/* Open MPI writes [1,7]<stderr>, and PyTorch [rank7]. The number in torchrun's [default7] counts only within a node. */
static int64_t rank_in_word(const char *word)
{
    size_t job = strspn(word, digits);

    if (starts_with(word, "rank"))
        return rank_before(word + strlen("rank"), "]");
    return job > 0 && word[job] == ',' ? rank_before(word + job + 1, "]<") : UNKNOWN;
}

static size_t word_length(const char *text, const char *end)
{
    const char *next = text;

    while (next < end && (isalnum((unsigned char)*next) || (next > text && strchr("._/,-", *next))))
        next++;
    return (size_t)(next - text);
}

static size_t changing_part_length(const char *text)
{
    if (starts_with(text, "\033["))
        return strlen("\033[") + strspn(text + strlen("\033["), "0123456789;") + 1;
    if (starts_with(text, "stdout") || starts_with(text, "stderr"))
        return strlen("stdout");
    return timestamp_length(text);
}

/* As cat -n and grep -n write it. */
static bool is_line_number(const char *word, size_t length)
{
    return strspn(word, digits) == length && (word[length] == '\t' || (word[length] == ':' && word[length + 1] != ' '));
}

void parse_prefix(struct prefix *prefix, int64_t label, const char *text, const char *end)
{
    size_t used = label == UNKNOWN ? 0 : (size_t)snprintf(prefix->key, LONGEST_PREFIX, "%" PRId64, label);

    prefix->rank = label;
    while (text < end) {
        size_t skipped = changing_part_length(text);
        size_t length = skipped ? 0 : word_length(text, end);

        if (length > 0 && !is_line_number(text, length) && used + length + strlen(" ") < LONGEST_PREFIX) {
            used += (size_t)sprintf(prefix->key + used, "%s%.*s", used ? " " : "", (int)length, text);
            prefix->rank = rank_in_word(text) == UNKNOWN ? prefix->rank : rank_in_word(text);
        }
        text += skipped + length > 0 ? skipped + length : 1;
    }
    prefix->key[used] = '\0';
}
