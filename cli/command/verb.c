#include "command/verb.h"

#include "base/text.h"
#include "command/spelling.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_WORD = 32,
    MOST_OPTIONS = 32
};

static struct {
    const struct verb *verb;
    const char *name;
} running;

int verb_run(const struct verb *verb, int count, char **argv)
{
    running.verb = verb;
    running.name = argv[0];
    return output_finish(verb->main(count, argv));
}

void usage_error(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    complain_with(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try: cudiag %s%s--help\n", text_or_empty(running.name), running.name ? " " : "");
    exit(EXIT_USAGE);
}

/* What follows a tab is put in a column. */
void print_verb_help(const struct verb *verb)
{
    int width = 0;

    for (const char *line = verb->help; *line; line = strchr(line, '\n') + 1) {
        int length = (int)strcspn(line, "\t\n");

        if (line[length] == '\t' && length > width)
            width = length;
    }
    for (const char *piece = verb->help; *piece;) {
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
        print_verb_help(running.verb);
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
