#include "capture/libraries.h"

#include "base/arena.h"
#include "base/text.h"
#include "capture/elf_file.h"
#include "capture/packages.h"
#include "capture/search_path.h"
#include "capture/versions.h"
#include "cuda/libraries.h"
#include "support/settings.h"
#include "track/loads.h"
#include "track/objects.h"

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
    const char *library; /* a file's name; NULL if the loader's words don't lead to one */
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
    return version && text_matches(version, "*.*.*") ? version : NULL;
}

static cJSON *describe_file(cJSON *list, const char *path, const struct copy *found, const struct want *want)
{
    cJSON *file = json_append(list, cJSON_CreateObject());
    const char *package = nvidia_package_of(path);

    json_add_text(file, "path", path);
    json_add_text(file, "package", package);
    json_add_text(file, "version", package ? text_between(package, "==", " ") : version_from_file_name(path));
    if (found) {
        json_add_text(file, "via", found->via);
        json_add(file, "entry", json_text(found->entry));
    }
    if (want->library && same_library(path, want->library) && (want->symbol || want->version))
        json_add(file, "has_symbol", cJSON_CreateBool(elf_file_provides(path, want->symbol, want->version)));
    return file;
}

static bool is_same_file(const struct copy *copy, const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && status.st_dev == copy->device && status.st_ino == copy->inode;
}

static void describe_loaded(cJSON *list, const struct object *object, const struct catalogue *catalogue,
                            const struct want *want)
{
    const char *path = tidy_path(object->path);
    const struct copy *found = catalogue->first;

    while (found && !(same_library(found->path, path) && is_same_file(found, path)))
        found = found->next;

    cJSON *library = describe_file(list, path, found, want);
    struct version version = versions_known(object);
    json_add_text(library, "name", object->name);
    json_add_text(library, "reported_version", version.text);
    if (version.toolkit)
        json_add_integer(library, "toolkit", version.toolkit);
}

/* Whether it is another copy of a loaded library, or any release of the one that is wanted. */
static bool is_worth_listing(const struct catalogue *catalogue, const struct copy *copy, const struct want *want)
{
    const char *name = base_name(copy->path);
    const struct object *loaded = object_matching(name);

    if (loaded ? is_same_file(copy, loaded->path) : !want->library || !same_library(name, want->library))
        return false;
    for (const struct copy *earlier = catalogue->first; earlier != copy; earlier = earlier->next) {
        if (earlier->inode == copy->inode && earlier->device == copy->device &&
            text_equal(base_name(earlier->path), name))
            return false;
    }
    return elf_file_fits(copy->path);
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

static struct want wanted_by(const struct load *load)
{
    struct loader_error error = loader_error_parse(load->error);
    const struct object *caller = object_at(load->caller);
    const char *caller_path = caller ? caller->path : NULL;

    if (load->is_lookup)
        return (struct want){caller_path, is_cuda_library(error.object) ? base_name(error.object) : NULL, load->name,
                             NULL};
    if (error.not_found) {
        bool needed_by_it = load->name[0] == '/' && !same_library(load->name, error.object);

        return (struct want){needed_by_it ? load->name : caller_path, base_name(error.object), NULL, NULL};
    }
    if (error.symbol && !error.source)
        error.source = library_for_symbol(error.object, error.symbol);
    return (struct want){tidy_path(error.object), error.source ? base_name(error.source) : NULL, error.symbol,
                         error.version};
}

static cJSON *describe_load(const struct load *load)
{
    cJSON *described = cJSON_CreateObject();

    json_add_text(described, "name", load->name);
    json_add_text(described, "error", load->error);
    json_add(described, "is_lookup", cJSON_CreateBool(load->is_lookup));
    json_add(described, "not_found", cJSON_CreateBool(loader_error_parse(load->error).not_found));
    return described;
}

static void describe_failed_loads(cJSON *facts)
{
    cJSON *list = json_add(facts, "failed_loads", cJSON_CreateArray());

    if (!region_lock())
        return;
    for (uint32_t i = region->load_count > LOAD_RING ? region->load_count - LOAD_RING : 0; i < region->load_count;
         i++) {
        if (region->loads[i % LOAD_RING].stamp)
            json_append(list, describe_load(&region->loads[i % LOAD_RING]));
    }
    region_unlock();
}

void describe_libraries(cJSON *facts, const struct load *culprit)
{
    struct want want = culprit ? wanted_by(culprit) : (struct want){0};
    cJSON *libraries = json_add(facts, "libraries", cJSON_CreateArray());
    cJSON *copies = json_add(facts, "copies", cJSON_CreateArray());
    struct catalogue catalogue;

    catalogue_make(&catalogue, want.needer);
    for (int i = 0; i < object_count(); i++) {
        if (object_number(i)->loaded && is_cuda_library(object_number(i)->name))
            describe_loaded(libraries, object_number(i), &catalogue, &want);
    }
    for (const struct copy *copy = catalogue.first; copy; copy = copy->next) {
        if (is_worth_listing(&catalogue, copy, &want))
            describe_file(copies, copy->path, copy, &want);
    }
    describe_failed_loads(facts);
    if (!culprit)
        return;

    cJSON *load = json_add(facts, "load", describe_load(culprit));
    json_add_text(load, "needed_by", want.needer);
    json_add_text(load, "library", want.library);
    json_add_text(load, "symbol", want.symbol);
    json_add_text(load, "symbol_version", want.version);
    json_add_text(load, "library_path", origin.library_path);
}
