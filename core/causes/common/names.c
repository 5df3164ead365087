#include "causes/common/names.h"

#include "base/arena.h"
#include "base/demangle.h"
#include "base/text.h"
#include "cuda/libraries.h"

#include <inttypes.h>
#include <string.h>

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum {
    KERNEL_WIDTH = 83,
    SHORTEST_CUT_WORD = 24
};

const char *function_for_people(const char *symbol)
{
    /* What CUDA 13 makes of <<<...>>>. */
    if (text_equal(symbol, "__cudaLaunchKernel"))
        return symbol + strlen("__");
    return symbol[unversioned_length(symbol)] ? text_slice(symbol, unversioned_length(symbol)) : symbol;
}

static bool is_word_character(char character)
{
    return character && strchr(WORD_CHARACTERS, character);
}

/* The length of the operator's name that `text` starts with, whose symbols are no brackets; or 0. */
static size_t operator_length(const char *text)
{
    if (!starts_with(text, "operator"))
        return 0;

    const char *symbols = text + strlen("operator");
    return strlen("operator") + (text_matches(symbols, "()*,[]*") ? strlen("()") : strspn(symbols, "<>=-"));
}

/* Leaves out whatever is in <>, () or [], which are template arguments, parameters and ABI tags. */
static const char *without_brackets(const char *name)
{
    char *plain = arena_allocate(strlen(name) + 1);
    size_t length = 0;

    for (int depth = 0; plain && *name;) {
        size_t step = operator_length(name);

        if (!step) {
            step = is_word_character(*name) ? strspn(name, WORD_CHARACTERS) : 1;
            depth += strchr("<([", *name) != NULL;
        }
        if (starts_with(name, " const::"))
            step = strlen(" const");
        else if (depth == 0)
            length = (char *)mempcpy(plain + length, name, step) - plain;
        depth -= depth > 0 && strchr(">)]", *name);
        name += step;
    }
    return plain ? plain : "";
}

static struct demangled demangle_for_people(const char *symbol)
{
    static const char anonymous[] = "(anonymous namespace)::";
    struct demangled result = demangle(symbol);
    char *name = result.name ? arena_allocate(strlen(result.name) + 1) : NULL;

    for (char *end = name; end && *result.name;) {
        if (starts_with(result.name, anonymous))
            result.name += strlen(anonymous);
        else
            *end++ = *result.name++;
    }
    result.name = name;
    return result;
}

const char *symbol_for_people(const char *symbol)
{
    const char *name = demangle_for_people(symbol).name;

    return name ? without_brackets(name) : symbol;
}

const char *native_place(const struct native_frame *frame)
{
    const char *object = base_name(frame->object);
    const char *symbol = symbol_for_people(frame->symbol);

    if (!*object)
        return "";
    /* A static runtime's own functions are named by hashes. */
    if (text_matches(symbol, "libcu*_static_*"))
        symbol = "";
    return text_format("%s+0x%" PRIx64 "%s%s", object, frame->offset, *symbol ? " in " : "", symbol);
}

const char *status_for_people(const struct call_record *call)
{
    return *call->status_name ? call->status_name : text_format("status %" PRId64, call->status.value);
}

/* A library's kernels differ only at the end. */
static const char *cut_in_the_middle(const char *name, size_t width)
{
    const size_t kept = width - strlen("...");
    const size_t end = kept * 3 / 8;

    return strlen(name) > width ? text_format("%.*s...%s", (int)(kept - end), name, name + strlen(name) - end) : name;
}

/* The next name or number in template arguments that says something of the kernel, or NULL. That leaves out namespaces,
 * and the parameters of a function that encloses a lambda. */
static const char *next_telling_word(const char **rest)
{
    while (*(*rest += strcspn(*rest, WORD_CHARACTERS "-#"))) {
        const char *start = *rest;

        *rest += 1 + strspn(start + 1, WORD_CHARACTERS);
        if (starts_with(start, "unsigned ") || starts_with(start, "long long"))
            *rest += 1 + strspn(*rest + 1, WORD_CHARACTERS);

        const char *word = text_slice(start, *rest - start);
        if (**rest == '(' && !text_equal(word, "lambda"))
            *rest += strcspn(*rest, ")");
        if (!starts_with(*rest, "::") && !text_matches(word, "#*,-,lambda,operator,const"))
            return word;
    }
    return NULL;
}

/* "<4, GeluCUDAKernelImpl, float, ...>": the first of those words, each once. */
static const char *outline_of_arguments(const char *arguments, size_t width)
{
    const size_t room = width - strlen("<, ...>");
    const char *list = "";

    for (const char *word; (word = next_telling_word(&arguments));) {
        const char *longer = text_join(list, ", ", word);

        if (!(*word >= '0' && *word <= '9') && strstr(text_format(" %s,", list), text_format(" %s,", word)))
            continue;
        if (strlen(longer) > room) {
            size_t left = room - strlen(list);

            if (left >= SHORTEST_CUT_WORD)
                list = text_join(list, ", ", cut_in_the_middle(word, left - (*list ? strlen(", ") : 0)));
            break;
        }
        list = longer;
    }
    return text_format("<%s>", text_join(list, ", ", "..."));
}

const char *kernel_for_people(const char *symbol)
{
    struct demangled whole = demangle_for_people(symbol);

    if (!whole.name)
        return *symbol ? cut_in_the_middle(symbol, KERNEL_WIDTH) : "a kernel with no known name";
    if (!whole.is_partial && strlen(whole.name) <= KERNEL_WIDTH)
        return whole.name;

    const char *name = without_brackets(whole.name);
    const char *arguments = strchr(whole.name, '<');
    if (!arguments || strlen(name) + strlen("<, ...>") > KERNEL_WIDTH)
        return cut_in_the_middle(name, KERNEL_WIDTH);
    return text_format("%s%s", name, outline_of_arguments(arguments, KERNEL_WIDTH - strlen(name)));
}

const char *release_for_people(int64_t release)
{
    return text_format("%" PRId64 ".%" PRId64, release / 1000, release % 1000 / 10);
}
