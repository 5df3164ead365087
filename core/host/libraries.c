#include "host/libraries.h"

#include "base/arena.h"
#include "base/text.h"
#include "cuda/libraries.h"
#include "host/elf_file.h"
#include "host/loader_error.h"
#include "host/packages.h"
#include "host/search_path.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_LINKS = 4
};

/* What a failed load was after. */
struct want {
    const char *needer;
    const char *library; /* a file's name; NULL if the loader's message doesn't lead to one */
    const char *symbol;
    const char *version;
};

/* An installed library is a link to a file with the whole version in its name. */
static const char *version_from_file_name(const char *path)
{
    char *target = arena_allocate(PATH_MAX);

    for (int links = 0; target && links < MOST_LINKS; links++) {
        ssize_t length = readlink(path, target, PATH_MAX - 1);

        if (length <= 0)
            break;
        target[length] = '\0';
        path = target[0] == '/' ? text_format("%s", target) : text_format("%s/%s", directory_name(path), target);
    }

    const char *version = text_between(base_name(path), ".so.", "/");
    return version && text_matches(version, "*.*.*") ? version : "";
}

static void describe_file(struct library_file *file, const char *path, const struct copy *found,
                          const struct want *want)
{
    file->path = path;
    file->package = text_or_empty(nvidia_package_of(path));
    file->version =
        *file->package ? text_or_empty(text_between(file->package, "==", " ")) : version_from_file_name(path);
    if (found) {
        file->via = found->via;
        file->entry = found->entry;
    }
    if (want->library && same_library(path, want->library) && (want->symbol || want->version))
        file->has_symbol = KNOWN_FLAG(elf_file_provides(path, want->symbol, want->version));
}

static bool is_same_file(const struct copy *copy, const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && status.st_dev == copy->device && status.st_ino == copy->inode;
}

static void describe_loaded(struct library_file *library, const struct loaded_object *object,
                            const struct catalogue *catalogue, const struct want *want)
{
    const char *path = tidy_path(object->path);
    const struct copy *found = catalogue->first;

    while (found && !(same_library(found->path, path) && is_same_file(found, path)))
        found = found->next;

    describe_file(library, path, found, want);
    library->name = object->name;
    library->reported_version = object->reported_version;
    library->toolkit = object->toolkit ? object->toolkit : UNKNOWN;
}

/* Whether it is another copy of a loaded library, or any release of the one that is wanted. */
static bool is_worth_listing(const struct process_image *process, const struct catalogue *catalogue,
                             const struct copy *copy, const struct want *want)
{
    const char *name = base_name(copy->path);
    const struct loaded_object *loaded = loaded_object_matching(process, name);

    if (loaded ? is_same_file(copy, loaded->path) : !want->library || !same_library(name, want->library))
        return false;
    for (const struct copy *earlier = catalogue->first; earlier != copy; earlier = earlier->next) {
        if (earlier->inode == copy->inode && earlier->device == copy->device &&
            text_equal(base_name(earlier->path), name))
            return false;
    }
    return elf_file_is_loadable(copy->path);
}

/* For a symbol with no version: of the libraries that the object needs, the one whose name the symbol starts with. */
static const char *library_for_symbol(const char *needer, const char *symbol)
{
    const char *needed = elf_file_links(needer).needed;
    const char *best = NULL;
    size_t best_length = 0;

    symbol += strspn(symbol, "_");
    for (const char *name; (name = text_split(&needed, ':'));) {
        if (!is_cuda_library(name))
            continue;

        const char *prefix = text_slice(name + strlen("lib"), library_stem_length(name) - strlen("lib"));
        if (is_library(name, LIBRARY_RUNTIME) || is_library(name, LIBRARY_DRIVER))
            prefix = is_library(name, LIBRARY_RUNTIME) ? "cuda" : "cu";
        if (strlen(prefix) > best_length && text_matches(symbol, text_format("%s*", prefix)) &&
            !strchr("abcdefghijklmnopqrstuvwxyz", symbol[strlen(prefix)])) {
            best = name;
            best_length = strlen(prefix);
        }
    }
    return best;
}

static struct want wanted_by(const struct load_info *load, const struct loaded_object *caller)
{
    struct loader_error error = loader_error_parse(load->error);
    const char *caller_path = caller ? caller->path : NULL;

    if (load->is_lookup)
        return (struct want){caller_path, is_cuda_library(error.object) ? base_name(error.object) : NULL, load->name,
                             NULL};
    if (load->not_found) {
        bool needed_by_it = load->name[0] == '/' && !same_library(load->name, error.object);

        return (struct want){needed_by_it ? load->name : caller_path, base_name(error.object), NULL, NULL};
    }
    if (error.symbol && !error.source)
        error.source = library_for_symbol(error.object, error.symbol);
    return (struct want){tidy_path(error.object), error.source ? base_name(error.source) : NULL, error.symbol,
                         error.version};
}

void describe_libraries(struct snapshot *snapshot, const struct process_image *process, uint64_t load_caller)
{
    struct load_info *load = &snapshot->load;
    struct want want = {0};
    struct catalogue catalogue;

    if (load->present) {
        want = wanted_by(load, loaded_object_at(process, load_caller));
        load->needed_by = text_or_empty(want.needer);
        load->library = text_or_empty(want.library);
        load->symbol = text_or_empty(want.symbol);
        load->symbol_version = text_or_empty(want.version);
        load->library_path = process->library_path;
    }
    catalogue_make(&catalogue, process, want.needer);
    snapshot->libraries.lost_item |= process->objects.lost_item;
    EACH (object, process->objects) {
        if (is_cuda_library(object->name))
            describe_loaded(APPEND(library_file, snapshot->libraries), object, &catalogue, &want);
    }
    for (const struct copy *copy = catalogue.first; copy; copy = copy->next) {
        if (is_worth_listing(process, &catalogue, copy, &want))
            describe_file(APPEND(library_file, snapshot->copies), copy->path, copy, &want);
    }
}
