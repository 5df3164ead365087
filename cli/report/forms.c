/* The forms that are plain text. */
#include "report/forms.h"

#include "base/text.h"
#include "command/verb.h"
#include "host/environment.h"
#include "model/document.h"
#include "render/markdown.h"
#include "render/render.h"
#include "report/sections.h"

#include <unistd.h>

enum {
    ITEMS_ON_SCREEN = 4
};

static void print_section(const char *heading, const char *text)
{
    if (*text)
        print("\n%s\n%s", heading, text);
}

static void print_job(const struct job_report *report)
{
    const struct logged_record *deciding = report->details.failures.items;
    struct page page = {deciding ? diagnostic_of(report, deciding, wants_colour(STDOUT_FILENO)) : ""};
    const char *who = text_printable(who_is(&report->first));

    EACH (failure, report->details.failures) {
        if (deciding && failure != deciding)
            add_line(&page, failure->typed->failure.time < deciding->typed->failure.time ? "before" : "then", "%s",
                     render_headline(&failure->typed->failure, false));
    }
    if (*page.text)
        print("\n%s", page.text);
    print_section(text_format("What is different about %s", who), some_differences(report, ITEMS_ON_SCREEN));
    print_section("The others", some_peers(report, ITEMS_ON_SCREEN));
}

static void print_process(const struct job_report *report)
{
    EACH (failure, report->details.failures)
        print("\n%s", diagnostic_of(report, failure, wants_colour(STDOUT_FILENO)));
    print_section("Last calls", calls_section(report));
    print_section("Environment", text_join(environment_section(report), "", libraries_section(report)));
}

void print_text(struct job_report *report)
{
    print(wants_colour(STDOUT_FILENO) ? "\033[1m%s\033[0m\n%s" : "%s\n%s", title_of(report), caveats_section(report));
    if (has_peers(report))
        print_job(report);
    else
        print_process(report);
    print_section("Other logs", elsewhere_section(report));
    print("\nFor a bug report, add --markdown or --html.%s\n",
          has_peers(report) ? " For one rank's last calls and environment, name its log." : "");
}

/* The parts' sizes add up to less than the 65,536 characters that GitHub takes. */
void print_markdown(struct job_report *report)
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
    print("%s",
          render_markdown_block(text_format("Summary: %s\n%s", title_of(report), caveats_section(report)), 4 * KIB));
    for (size_t i = 0; i < COUNT(parts); i++) {
        const char *text = parts[i].text(report);

        if (!*text)
            continue;
        print(parts[i].is_folded ? "\n<details><summary>%s</summary>\n\n" : "\n#### %s\n\n", parts[i].heading);
        print("%s", render_markdown_block(text, parts[i].most_bytes));
        print("%s", parts[i].is_folded ? "\n</details>\n" : "");
    }
    if (report->redacted)
        print("\nUsers, hosts, addresses and other private texts have pseudonyms here, such as `host-1`.\n");
}

void print_json(struct job_report *report)
{
    for (int i = 0; i < report->details.failures.count; i++) {
        struct logged_record *failure = &report->details.failures.items[i];

        failure->json = json_with_text(failure->json, "text", diagnostic_of(report, failure, false));
    }
    report->title = title_of(report);
    print("%s\n", json_for_printing(job_report_to_text(report)));
}
