/* The forms that are plain text. */
#include "report/forms.h"

#include "base/text.h"
#include "host/environment.h"
#include "logs/tame.h"
#include "render/render.h"
#include "report/sections.h"
#include "verbs.h"

#include <string.h>
#include <unistd.h>

enum {
    ITEMS_ON_SCREEN = 4
};

static void print_section(const char *heading, const char *text)
{
    if (*text)
        print("\n%s\n%s", heading, text);
}

static void print_job(const cJSON *report, const cJSON *failures)
{
    struct page page = {failures->child ? diagnostic_of(report, failures->child, wants_colour(STDOUT_FILENO)) : ""};
    const char *who = text_printable(who_is(json_get(report, "first")));

    JSON_EACH (failure, failures) {
        if (failure != failures->child)
            add_line(&page, time_of(failure) < time_of(failures->child) ? "before" : "then", "%s",
                     render_headline(failure, false));
    }
    if (*page.text)
        print("\n%s", page.text);
    print_section(text_format("What is different about %s", who), some_differences(report, ITEMS_ON_SCREEN));
    print_section("The others", some_peers(report, ITEMS_ON_SCREEN));
}

static void print_process(const cJSON *report, const cJSON *failures)
{
    JSON_EACH (failure, failures)
        print("\n%s", diagnostic_of(report, failure, wants_colour(STDOUT_FILENO)));
    print_section("Last calls", calls_section(report));
    print_section("Environment", text_join(environment_section(report), "", libraries_section(report)));
}

void print_text(cJSON *report)
{
    const cJSON *failures = json_get(json_get(report, "details"), "failures");

    print(wants_colour(STDOUT_FILENO) ? "\033[1m%s\033[0m\n%s" : "%s\n%s", title_of(report), caveats_section(report));
    if (has_peers(report))
        print_job(report, failures);
    else
        print_process(report, failures);
    print_section("Other logs", elsewhere_section(report));
    print("\nFor a bug report, add --markdown or --html.%s\n",
          has_peers(report) ? " For one rank's last calls and environment, name its log." : "");
}

/* A fence ends only at a line of at least as many backticks, with at most three spaces before them. No line of a
 * section is such a one: it starts with a word of ours, or is indented by the width of the labels. */
static void print_fenced(const char *text, size_t most_bytes)
{
    if (strlen(text) > most_bytes) {
        const char *end = memrchr(text, '\n', most_bytes);

        text = text_valid(text_slice(text, end ? (size_t)(end - text) : most_bytes));
        text = text_format("%s\n  (cut short: --json has the rest)\n", text);
    }
    print("```text\n%s```\n", text);
}

/* The parts' sizes add up to less than the 65,536 characters that GitHub takes. */
void print_markdown(cJSON *report)
{
    static const struct {
        const char *heading;
        section *text;
        size_t most_bytes;
        bool is_folded;
    } parts[] = {
        {"Diagnostic", diagnostics_section, 20 * KIB, false},
        {"What is different about this rank", differences_section, 4 * KIB, false},
        {"The other ranks", peers_section, 4 * KIB, false},
        {"Environment", environment_section, 10 * KIB, false},
        {"CUDA libraries loaded", libraries_section, 10 * KIB, true},
        {"Stack, the innermost frame first", stack_section, 4 * KIB, true},
        {"Last calls", calls_section, 4 * KIB, true},
        {"Other logs", elsewhere_section, 2 * KIB, true},
    };

    print("### cudiag report\n\n");
    print_fenced(text_format("Summary: %s\n%s", title_of(report), caveats_section(report)), 4 * KIB);
    for (size_t i = 0; i < COUNT(parts); i++) {
        const char *text = parts[i].text(report);

        if (!*text)
            continue;
        print(parts[i].is_folded ? "\n<details><summary>%s</summary>\n\n" : "\n#### %s\n\n", parts[i].heading);
        print_fenced(text, parts[i].most_bytes);
        print("%s", parts[i].is_folded ? "\n</details>\n" : "");
    }
    if (json_get_flag(report, "redacted"))
        print("\nUsers, hosts, addresses and other private texts have pseudonyms here, such as `host-1`.\n");
}

void print_json(cJSON *report)
{
    cJSON *failure;

    cJSON_ArrayForEach(failure, json_get(json_get(report, "details"), "failures"))
    {
        cJSON_DeleteItemFromObjectCaseSensitive(failure, "text");
        json_add_text(failure, "text", diagnostic_of(report, failure, false));
    }
    json_add_text(report, "title", title_of(report));

    char *printed = cJSON_Print(report);
    print("%s\n", text_printable_json(printed ? printed : ""));
    cJSON_free(printed);
}
