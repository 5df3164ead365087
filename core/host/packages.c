#include "host/packages.h"

#include "base/system.h"
#include "base/text.h"
#include "frameworks/frameworks.h"

#include <string.h>

enum {
    DEEPEST_IN_PACKAGE = 4
};

struct search {
    const char *root;
    const char *names; /* globs */
    const char *file;  /* relative to the root, if the package must list it */
    const char *found;
};

static void try_package(const char *name, void *context)
{
    struct search *search = context;

    if (search->found || !ends_with(name, ".dist-info") || !text_matches(name, search->names))
        return;
    if (search->file) {
        const char *listing = read_file(text_format("%s/%s/RECORD", search->root, name), 256 * KIB, NULL);

        if (!listing || !strstr(listing, text_format("%s,", search->file)))
            return;
    }
    search->found = text_slice(name, strlen(name) - strlen(".dist-info"));
}

/* As in "nvidia_cublas_cu12-12.9.1.4". */
static const char *find_package(const char *path, const char *names, bool must_list_it)
{
    struct search search = {.root = path, .names = names};

    for (int level = 0; level < DEEPEST_IN_PACKAGE && !search.found && strchr(search.root, '/'); level++) {
        search.root = directory_name(search.root);
        search.file = must_list_it ? path + strlen(search.root) + 1 : NULL;
        list_directory(search.root, try_package, &search);
    }
    return search.found;
}

const char *nvidia_package_of(const char *path)
{
    const char *found = strstr(path, "/nvidia/") ? find_package(path, "nvidia_*-*", true) : NULL;
    char *requirement =
        found ? (char *)text_format("%s==%s", text_between(found, "", "-"), strchr(found, '-') + 1) : NULL;

    for (char *letter = requirement; letter && (letter = strchr(letter, '_'));)
        *letter = '-';
    return requirement;
}

void describe_frameworks(struct framework_info_list *frameworks, const struct process_image *process)
{
    for (const struct framework *known = NULL; (known = next_framework(known));) {
        EACH (object, process->objects) {
            if (object == process->objects.items || !*object->path || !text_matches(object->path, known->objects))
                continue;

            const char *package = find_package(object->path, known->packages, false);
            struct framework_info *framework = APPEND(framework_info, *frameworks);
            framework->name = known->name;
            framework->version = package ? strchr(package, '-') + 1 : "";
            break;
        }
    }
}
