/* The cudiag command: finds the verb and runs it. */
#include "command/verb.h"

#include "base/text.h"
#include "command/spelling.h"

#include <fcntl.h>
#include <unistd.h>

#define VERB(name, summary) extern const struct verb name##_verb;
#include "verbs.def"
#undef VERB

static const struct row {
    const char *name;
    const char *summary;
    const struct verb *verb;
} rows[] = {
#define VERB(name, summary) {#name, summary, &name##_verb},
#include "verbs.def"
#undef VERB
};

static void print_help(void)
{
    print("Usage: cudiag VERB [OPTION...]\n\nExplains CUDA failures.\n\n");
    for (size_t i = 0; i < COUNT(rows); i++)
        print("  %-8s %s\n", rows[i].name, rows[i].summary);
    print("\n`cudiag VERB --help` describes a verb, and `cudiag --version` prints the version.\n");
}

static const struct verb *find_verb(const char *word)
{
    struct suggestion suggestion = {.typed = word};

    for (size_t i = 0; i < COUNT(rows); i++) {
        if (text_equal(word, rows[i].name))
            return rows[i].verb;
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
            print_verb_help(find_verb(argv[2]));
        else
            print_help();
        return output_finish(EXIT_FINE);
    }
    reserve_standard_descriptors();
    return verb_run(find_verb(argv[1]), count - 1, argv + 1);
}
