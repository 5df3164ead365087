#include "host/statement.h"

#include "base/text.h"

#include <string.h>

enum {
    MOST_LINES_JOINED = 8,
    LONGEST_STATEMENT = 140,
    LONGEST_LINE_READ = 1000
};

#define BLANKS " \t\r\f"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct code_line {
    const char *text;
    int opened; /* brackets, less those that it closes */
};

/* NULL past the end. */
static const char *line_numbered(const char *text, int64_t number)
{
    while (text && --number > 0)
        text = (text = strchr(text, '\n')) ? text + 1 : NULL;
    return text;
}

static struct code_line read_line(const char *start, bool is_python)
{
    const char *end = start += strspn(start, BLANKS);
    int opened = 0;

    for (char quote = '\0'; *end && *end != '\n' && end - start < LONGEST_LINE_READ; end++) {
        if (quote && *end == '\\' && end[1] && end[1] != '\n')
            end++;
        else if (quote)
            quote = *end == quote ? '\0' : quote;
        else if (*end == '"' || *end == '\'')
            quote = *end;
        else if (starts_with(end, is_python ? "#" : "//"))
            break;
        else
            opened += !!strchr(is_python ? "([{" : "([", *end) - !!strchr(is_python ? ")]}" : ")]", *end);
    }
    while (end > start && strchr(BLANKS, end[-1]))
        end--;
    return (struct code_line){text_slice(start, (size_t)(end - start)), opened};
}

static const char *join(const char *first, const char *second)
{
    if (ends_with(first, "\\"))
        return text_format("%.*s%s", (int)strlen(first) - 1, first, second);
    if (text_matches(second, ")*,]*") && ends_with(first, ","))
        return text_format("%.*s%s", (int)strlen(first) - 1, first, second);
    return text_join(first, text_matches(first, "*(,*[") || text_matches(second, ")*,]*,.*,") ? "" : " ", second);
}

static const char *shortened(const char *text, bool is_unfinished)
{
    size_t length = strnlen(text, LONGEST_STATEMENT);
    uint32_t character;

    while (length > 0 && text[length] && !text_decode(text + length, &character))
        length--;
    return text_valid(text_format("%.*s%s", (int)length, text, text[length] || is_unfinished ? "..." : ""));
}

const char *statement_at(const char *text, int64_t line, bool is_python)
{
    text += starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;

    const char *start = line > 0 ? line_numbered(text, line) : NULL;
    if (!start)
        return "";

    struct code_line whole = read_line(start, is_python);
    int joined = 1;
    /* A compiler may give a call the line of its last argument. */
    for (; whole.opened < 0 && joined < MOST_LINES_JOINED && line > joined; joined++) {
        struct code_line before = read_line(line_numbered(text, line - joined), is_python);

        whole = (struct code_line){join(before.text, whole.text), before.opened + whole.opened};
    }
    for (; (whole.opened > 0 || text_matches(whole.text, "*\\,*=,*>>>")) && joined < MOST_LINES_JOINED &&
           (start = line_numbered(start, 2));
         joined++) {
        struct code_line after = read_line(start, is_python);

        whole = (struct code_line){join(whole.text, after.text), whole.opened + after.opened};
    }
    return shortened(whole.text, whole.opened > 0);
}
