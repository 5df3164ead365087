/* The cudiag command: finds the verb, and reads every verb's options in the same way. */
#include "verbs.h"

#include "base/text.h"
#include "model/json.h"
#include "spelling.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST_WORD = 32,
    MOST_OPTIONS = 32
};

static const struct row {
    const char *name;
    const char *summary;
    const struct verb *verb;
} rows[] = {
#define VERB(name, summary) {#name, summary, &name##_verb},
#include "verbs.def"
#undef VERB
};

static const struct row *chosen;

void usage_error(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    complain_with(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try: cudiag %s%s--help\n", chosen ? chosen->name : "", chosen ? " " : "");
    exit(EXIT_USAGE);
}

/* What follows a tab is put in a column. */
static void print_verb_help(const char *help)
{
    int width = 0;

    for (const char *line = help; *line; line = strchr(line, '\n') + 1) {
        int length = (int)strcspn(line, "\t\n");

        if (line[length] == '\t' && length > width)
            width = length;
    }
    for (const char *piece = help; *piece;) {
        int length = (int)strcspn(piece, "\t\n");
        bool is_option = piece[length] == '\t';

        print("%-*.*s%s", is_option ? width : 0, length, piece, is_option ? "  " : "\n");
        piece += length + 1;
    }
}

static _Noreturn void refuse_option(const char *word, const struct option *options)
{
    char typed[LONGEST_WORD];
    struct suggestion suggestion = {.typed = typed};

    text_copy(typed, sizeof typed, word + strspn(word, "-"));
    typed[strcspn(typed, "=")] = '\0';
    for (; options->name; options++) {
        if (starts_with(word, "--") && text_equal(typed, options->name))
            usage_error("--%s %s", typed, options->has_arg ? "needs a value" : "takes no value");
        consider_name(&suggestion, options->name);
    }
    if (suggestion.name)
        usage_error("there is no option %s; did you mean --%s?", word, suggestion.name);
    usage_error("there is no option %s", word);
}

int next_option(int count, char **argv, const struct option *options, enum option_order order)
{
    enum {
        HELP = -2 /* no verb's option has this value */
    };
    struct option all[MOST_OPTIONS] = {{"help", no_argument, NULL, HELP}};
    int next = optind;

    for (int i = 0; options[i].name && i + 2 < MOST_OPTIONS; i++)
        all[i + 1] = options[i];
    /* After a mistake, optind may be at the word or past it. */
    while (next < count && (argv[next][0] != '-' || !argv[next][1]))
        next++;

    const char *word = next < count ? argv[next] : "";
    int option = getopt_long(count, argv, order == OPTIONS_FIRST ? "+:" : ":", all, NULL);

    if (option == HELP || (option == '?' && text_equal(word, "-h"))) {
        print_verb_help(chosen->verb->help);
        exit(output_finish(EXIT_FINE));
    }
    if (option == '?' || option == ':')
        refuse_option(word, all);
    return option;
}

void take_no_options(int count, char **argv)
{
    next_option(count, argv, (const struct option[]){{0}}, OPTIONS_ANYWHERE);
}

static void print_help(void)
{
    print("Usage: cudiag VERB [OPTION...]\n\nExplains CUDA failures.\n\n");
    for (size_t i = 0; i < COUNT(rows); i++)
        print("  %-8s %s\n", rows[i].name, rows[i].summary);
    print("\n`cudiag VERB --help` describes a verb, and `cudiag --version` prints the version.\n");
}

static const struct row *find_verb(const char *word)
{
    struct suggestion suggestion = {.typed = word};

    for (size_t i = 0; i < COUNT(rows); i++) {
        if (text_equal(word, rows[i].name))
            return &rows[i];
        consider_name(&suggestion, rows[i].name);
    }
    if (*word == '-')
        usage_error("the verb comes before %s", word);
    if (suggestion.name)
        usage_error("there is no verb '%s'; did you mean '%s'?", word, suggestion.name);
    usage_error("there is no verb '%s'", word);
}

/* Our own files must not take the number of one that is closed. Its use still fails, and a child finds it closed. */
static void reserve_standard_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", (descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
    }
}

int main(int count, char **argv)
{
    if (count < 2)
        usage_error("a verb is needed");
    if (text_equal(argv[1], "--version")) {
        print("cudiag %s\n", CUDIAG_VERSION);
        return output_finish(EXIT_FINE);
    }
    if (text_matches(argv[1], "--help,-h,help")) {
        if (count > 2)
            print_verb_help(find_verb(argv[2])->verb->help);
        else
            print_help();
        return output_finish(EXIT_FINE);
    }
    chosen = find_verb(argv[1]);
    reserve_standard_descriptors();
    json_start();
    return output_finish(chosen->verb->main(count - 1, argv + 1));
}
