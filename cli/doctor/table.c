#include "doctor/table.h"

#include "base/text.h"
#include "causes/names.h"
#include "doctor/problems.h"
#include "host/environment.h"
#include "render/render.h"
#include "verbs.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* Whether `text` is new to the lines in `*seen`. The frameworks have most things in common. */
static bool is_new(const char **seen, const char *text)
{
    if (strstr(*seen, text_format("\n%s\n", text)))
        return false;
    *seen = text_format("%s\n%s\n", *seen, text);
    return true;
}

static const char *version_of(const cJSON *file)
{
    return json_get_text(file, json_get(file, "version") ? "version" : "reported_version");
}

static const char *folder_of(const cJSON *file)
{
    bool by_variable = text_equal(json_get_text(file, "via"), "LD_LIBRARY_PATH");

    return text_format("%s%s", directory_name(json_get_text(file, "path")), by_variable ? " (LD_LIBRARY_PATH)" : "");
}

static const char *users_of(const cJSON *frameworks, const char *path)
{
    const char *users = "";

    JSON_EACH (framework, frameworks) {
        JSON_EACH (library, json_get(framework, "libraries")) {
            if (text_equal(json_get_text(library, "path"), path))
                users = text_join(users, " ", json_get_text(framework, "name"));
        }
    }
    return users;
}

static int width_of_users(const cJSON *frameworks)
{
    size_t width = 0;

    JSON_EACH (framework, frameworks)
        width += strlen(json_get_text(framework, "name")) + 1;
    return (int)width;
}

static void print_row(const cJSON *frameworks, const char *name, const char *version, const char *users,
                      const char *folder)
{
    print("%-22s %-12s %-*s %s\n", text_printable(name), text_printable(version), width_of_users(frameworks), users,
          text_printable(folder));
}

static void print_libraries(const cJSON *frameworks)
{
    const char *seen = "";

    JSON_EACH (framework, frameworks) {
        JSON_EACH (library, json_get(framework, "libraries")) {
            const char *path = json_get_text(library, "path");

            if (!*seen)
                print_row(frameworks, "LIBRARY", "VERSION", "FOR", "FOLDER");
            if (is_new(&seen, path))
                print_row(frameworks, base_name(path), version_of(library), users_of(frameworks, path),
                          folder_of(library));
        }
    }
    if (*seen)
        print("\n");
}

static void print_line(const char *label, const char *text)
{
    print("%-22s %s\n", text_printable(label), text_printable(text));
}

static const char *hidden_in(const cJSON *frameworks, const char *folder)
{
    const char *seen = "";
    const char *list = "";

    JSON_EACH (framework, frameworks) {
        JSON_EACH (copy, json_get(framework, "copies")) {
            const char *name = base_name(json_get_text(copy, "path"));
            const char *version = version_of(copy);

            if (text_equal(folder_of(copy), folder) && is_new(&seen, name))
                list = text_join(list, ", ", text_join(text_between(name, "lib", ".so"), *version ? " " : "", version));
        }
    }
    return list;
}

static void print_hidden(const cJSON *frameworks)
{
    const char *seen = "";

    JSON_EACH (framework, frameworks) {
        JSON_EACH (copy, json_get(framework, "copies")) {
            if (is_new(&seen, folder_of(copy)))
                print_line("Hidden", text_format("%s: %s", folder_of(copy), hidden_in(frameworks, folder_of(copy))));
        }
    }
}

/* NVML also lists those that this job may not use, and they have no ordinal. */
static void print_gpus(const cJSON *frameworks)
{
    const char *seen = "";

    JSON_EACH (framework, frameworks) {
        int64_t cuda = json_get_integer(json_get(framework, "driver"), "cuda");

        JSON_EACH (gpu, json_get(framework, "gpus")) {
            const char *label = text_format("GPU %" PRId64, json_get_integer(gpu, "ordinal"));

            if (json_get(gpu, "ordinal") && is_new(&seen, label))
                print_line(label, text_format("%s, sm_%" PRId64 "%s%s", json_get_text(gpu, "name"),
                                              json_get_integer(gpu, "architecture"),
                                              cuda > 0 ? ", with a driver for CUDA up to " : "",
                                              cuda > 0 ? release_for_people(cuda) : ""));
        }
    }
}

static void print_verdict(const cJSON *framework)
{
    const char *findings = "";
    const char *verdict = json_get(framework, "passed")->child ? "ok" : "not checked";

    JSON_EACH (problem, json_get(framework, "problems")) {
        verdict = "PROBLEM";
        findings = text_join(findings, "; ", cause_of(problem));
    }
    if (!*findings) {
        JSON_EACH (passed, json_get(framework, "passed"))
            findings = text_join(findings, "; ", passed->valuestring);
    }

    const char *version = json_get_text(framework, "version");
    print_line(text_join(json_get_text(framework, "name"), *version ? " " : "", version),
               text_join(verdict, *findings ? ": " : "", findings));
}

void print_table(const cJSON *report)
{
    const cJSON *frameworks = json_get(report, "frameworks");
    const char *seen = "";

    print_libraries(frameworks);
    print_hidden(frameworks);
    print_line("Python", json_get(report, "python") ? json_get_text(report, "python") : "none was found");
    print_gpus(frameworks);
    JSON_EACH (framework, frameworks)
        print_verdict(framework);
    JSON_EACH (framework, frameworks) {
        JSON_EACH (part, json_get(framework, "left_out")) {
            if (is_new(&seen, part->valuestring))
                print_line("Left out", part->valuestring);
        }
    }
    JSON_EACH (framework, frameworks) {
        JSON_EACH (problem, json_get(framework, "problems")) {
            if (is_new(&seen, render_headline(problem, false)))
                print("\n%s", render_failure(problem, &(struct style){wants_colour(STDOUT_FILENO), "", ""}));
        }
    }
}
