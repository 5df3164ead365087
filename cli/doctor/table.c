#include "doctor/table.h"

#include "base/text.h"
#include "causes/common/names.h"
#include "command/verb.h"
#include "doctor/problems.h"
#include "host/environment.h"
#include "render/render.h"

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

static const char *version_of(const struct library_file *file)
{
    return *file->version ? file->version : file->reported_version;
}

static const char *folder_of(const struct library_file *file)
{
    bool by_variable = file->via == VIA_LD_LIBRARY_PATH;

    return text_format("%s%s", directory_name(file->path), by_variable ? " (LD_LIBRARY_PATH)" : "");
}

static const char *users_of(const struct checkups *checkups, const char *path)
{
    const char *users = "";

    EACH (checkup, *checkups) {
        EACH (library, checkup->facts.libraries) {
            if (text_equal(library->path, path))
                users = text_join(users, " ", checkup->installation->name);
        }
    }
    return users;
}

static int width_of_users(const struct checkups *checkups)
{
    size_t width = 0;

    EACH (checkup, *checkups)
        width += strlen(checkup->installation->name) + 1;
    return (int)width;
}

static void print_row(const struct checkups *checkups, const char *name, const char *version, const char *users,
                      const char *folder)
{
    print("%-22s %-12s %-*s %s\n", text_printable(name), text_printable(version), width_of_users(checkups), users,
          text_printable(folder));
}

static void print_libraries(const struct checkups *checkups)
{
    const char *seen = "";

    EACH (checkup, *checkups) {
        EACH (library, checkup->facts.libraries) {
            const char *path = library->path;

            if (!*seen)
                print_row(checkups, "LIBRARY", "VERSION", "FOR", "FOLDER");
            if (is_new(&seen, path))
                print_row(checkups, base_name(path), version_of(library), users_of(checkups, path), folder_of(library));
        }
    }
    if (*seen)
        print("\n");
}

static void print_line(const char *label, const char *text)
{
    print("%-22s %s\n", text_printable(label), text_printable(text));
}

static const char *hidden_in(const struct checkups *checkups, const char *folder)
{
    const char *seen = "";
    const char *list = "";

    EACH (checkup, *checkups) {
        EACH (copy, checkup->facts.copies) {
            const char *name = base_name(copy->path);
            const char *version = version_of(copy);

            if (text_equal(folder_of(copy), folder) && is_new(&seen, name))
                list = text_join(list, ", ", text_join(text_between(name, "lib", ".so"), *version ? " " : "", version));
        }
    }
    return list;
}

static void print_hidden(const struct checkups *checkups)
{
    const char *seen = "";

    EACH (checkup, *checkups) {
        EACH (copy, checkup->facts.copies) {
            if (is_new(&seen, folder_of(copy)))
                print_line("Hidden", text_format("%s: %s", folder_of(copy), hidden_in(checkups, folder_of(copy))));
        }
    }
}

/* NVML also lists those that this job may not use, and they have no ordinal. */
static void print_gpus(const struct checkups *checkups)
{
    const char *seen = "";

    EACH (checkup, *checkups) {
        int64_t cuda = checkup->facts.driver.cuda;

        EACH (gpu, checkup->facts.gpus) {
            const char *label = text_format("GPU %" PRId64, gpu->ordinal);

            if (gpu->ordinal != UNKNOWN && is_new(&seen, label))
                print_line(label, text_format("%s, sm_%" PRId64 "%s%s", gpu->name, gpu->architecture,
                                              cuda > 0 ? ", with a driver for CUDA up to " : "",
                                              cuda > 0 ? release_for_people(cuda) : ""));
        }
    }
}

static void print_verdict(const struct checkup *checkup)
{
    const char *findings = "";
    const char *verdict = checkup->passed.count ? "ok" : "not checked";

    EACH (problem, checkup->problems) {
        verdict = "PROBLEM";
        findings = text_join(findings, "; ", cause_of(problem));
    }
    if (!*findings) {
        EACH (passed, checkup->passed)
            findings = text_join(findings, "; ", *passed);
    }

    const char *version = checkup->installation->version;
    print_line(text_join(checkup->installation->name, *version ? " " : "", version),
               text_join(verdict, *findings ? ": " : "", findings));
}

void print_table(const struct checkups *checkups, const char *python)
{
    const char *seen = "";

    print_libraries(checkups);
    print_hidden(checkups);
    print_line("Python", *python ? python : "none was found");
    print_gpus(checkups);
    EACH (checkup, *checkups)
        print_verdict(checkup);
    EACH (checkup, *checkups) {
        EACH (part, checkup->left_out) {
            if (is_new(&seen, *part))
                print_line("Left out", *part);
        }
    }
    EACH (checkup, *checkups) {
        EACH (problem, checkup->problems) {
            if (is_new(&seen, render_headline(problem, false)))
                print("\n%s", render_failure(problem, &(struct style){wants_colour(STDOUT_FILENO), "", ""}));
        }
    }
}
