/* The report as one page, with no script and no outside resource. */
#include "report/forms.h"

#include "base/arena.h"
#include "base/text.h"
#include "command/verb.h"
#include "report/sections.h"

#include <string.h>

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    ":root { color-scheme: light dark; --paper: #fff; --ink: #1d2126; --faint: #59626d; --panel: #f3f5f7;"
    " --rule: #d5dae0; --alarm: #c62a2a; --rest: #a9b1ba;"
    " --c0: #2f6fc4; --c1: #d9820f; --c2: #1f9478; --c3: #9557c4; --c4: #c9538c; --c5: #7c7a1e }\n"
    "@media (prefers-color-scheme: dark) { :root { --paper: #15181c; --ink: #e3e7eb; --faint: #9ba5b0;"
    " --panel: #1f242a; --rule: #39414a; --alarm: #ff7168; --rest: #5d6772;"
    " --c0: #66a3f2; --c1: #f0a843; --c2: #45c2a3; --c3: #bb8ae6; --c4: #ea86b5; --c5: #bdba52 } }\n"
    "body { max-width: 66rem; margin: 2rem auto; padding: 0 1rem; background: var(--paper); color: var(--ink);"
    " font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }\n"
    "h1 { font-size: 1.3rem; margin: 0 0 .4rem } h2 { font-size: 1.05rem; margin: 1.8rem 0 .5rem }\n"
    "p { color: var(--faint); margin: .4rem 0 } .cause { color: var(--alarm); font-size: 1.1rem }\n"
    "pre { background: var(--panel); padding: .8rem; margin: .5rem 0; border-radius: 6px; overflow-x: auto;"
    " font: 13px/1.45 ui-monospace, monospace }\n"
    "figure { margin: 0; overflow-x: auto } svg { display: block; width: 100%; min-width: 44rem }\n"
    "text { fill: var(--faint); font-size: 12px } line { stroke: var(--rule) }\n"
    "ul { list-style: none; padding: 0; margin: .4rem 0; display: flex; flex-wrap: wrap; gap: .2rem 1.4rem }\n"
    "i { display: inline-block; width: .8em; height: .8em; margin-right: .4em; border-radius: 2px }\n"
    "</style>\n";

const char *html_text(const char *text)
{
    char *escaped = arena_allocate(strlen(text) * strlen("&quot;") + 1);
    char *end = escaped;

    for (; escaped && *text; text++) {
        const char *entity = *text == '<'   ? "&lt;"
                             : *text == '>' ? "&gt;"
                             : *text == '&' ? "&amp;"
                             : *text == '"' ? "&quot;"
                                            : NULL;

        if (entity)
            end = stpcpy(end, entity);
        else
            *end++ = *text;
    }
    return escaped ? escaped : "";
}

static void print_section(const char *heading, const char *text)
{
    if (*text && heading)
        print("<h2>%s</h2>\n", heading);
    if (*text)
        print("<pre>%s</pre>\n", html_text(text));
}

void print_html(struct job_report *report)
{
    const char *title = html_text(title_of(report));

    print("%s<title>cudiag: %s</title>\n<h1>%s</h1>\n", head, title, title);
    if (*report->first.headline)
        print("<p class=\"cause\">%s</p>\n", html_text(text_printable(report->first.headline)));
    print_section(NULL, caveats_section(report));
    print_section("Diagnostic", diagnostics_section(report));
    print_section("What is different about this rank", differences_section(report));
    print_section("The other ranks", peers_section(report));
    print_time_line(report);
    print_memory(report);
    print_section("Last calls", calls_section(report));
    print_section("Stack, the innermost frame first", stack_section(report));
    print_section("Environment", environment_section(report));
    print_section("CUDA libraries loaded", libraries_section(report));
    print_section("Other logs", elsewhere_section(report));
    if (report->redacted)
        print("<p>Users, hosts, addresses and other private texts have pseudonyms here, such as host-1.</p>\n");
    print("</html>\n");
}
