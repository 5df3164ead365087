#include "host/search_path.h"

#include "base/arena.h"
#include "base/processor.h"
#include "base/system.h"
#include "base/text.h"
#include "cuda/libraries.h"
#include "host/elf_file.h"
#include "host/environment.h"

#include <string.h>
#include <sys/stat.h>

struct visit {
    struct catalogue *catalogue;
    enum search_step via;
    const char *entry;
    const char *folder;
};

/* Of /etc/ld.so.cache. Offsets are from the header. */
struct cache_header {
    char magic[20];
    uint32_t count;
    uint32_t others[6];
};

struct cache_entry {
    uint32_t flags;
    uint32_t name_at;
    uint32_t path_at;
    uint32_t others[3];
};

const char *tidy_path(const char *path)
{
    const char *rest = path;
    const char *tidy = "";
    struct stat before;
    struct stat after;

    if (path[0] != '/')
        return path;
    for (const char *part; (part = text_split(&rest, '/'));) {
        if (text_equal(part, ".."))
            tidy = *tidy ? directory_name(tidy) : tidy;
        else if (*part && !text_equal(part, "."))
            tidy = text_format("%s/%s", tidy, part);
    }
    if (text_equal(tidy, path) || stat(path, &before) != 0 || stat(tidy, &after) != 0)
        return path;
    return before.st_dev == after.st_dev && before.st_ino == after.st_ino ? tidy : path;
}

static void add_file(const char *name, void *context)
{
    const struct visit *visit = context;
    struct stat status;

    if (!is_cuda_library(name))
        return;

    const char *path = text_format("%s/%s", visit->folder, name);
    struct copy *copy = arena_allocate(sizeof *copy);
    if (!copy || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    *copy = (struct copy){NULL, path, visit->via, visit->entry, status.st_dev, status.st_ino};
    *visit->catalogue->end = copy;
    visit->catalogue->end = &copy->next;
}

static bool is_first_visit(struct catalogue *catalogue, const char *folder)
{
    if (strstr(catalogue->visited, text_format(":%s:", folder)))
        return false;
    catalogue->visited = text_format("%s%s:", catalogue->visited, folder);
    return true;
}

static void add_folder(struct catalogue *catalogue, enum search_step via, const char *entry)
{
    /* To the loader, an empty entry is the working directory. */
    struct visit visit = {catalogue, via, entry, *entry ? tidy_path(entry) : "."};

    if (is_first_visit(catalogue, visit.folder))
        list_directory(visit.folder, add_file, &visit);
}

static void add_folders(struct catalogue *catalogue, enum search_step via, const char *list, const char *owner)
{
    if (!list || !*list)
        return;
    for (const char *entry; (entry = text_split(&list, ':'));) {
        if (text_matches(entry, "$ORIGIN,$ORIGIN/*,${ORIGIN},${ORIGIN}/*"))
            entry = tidy_path(text_format("%s%s", directory_name(owner), strchrnul(entry, '/')));
        add_folder(catalogue, via, entry);
    }
}

/* In LD_LIBRARY_PATH a semicolon separates too. */
static const char *with_colons(const char *list)
{
    const char *result = text_split(&list, ';');

    for (const char *part; (part = text_split(&list, ';'));)
        result = text_format("%s:%s", result, part);
    return result;
}

/* The loader goes by the entries, whose order is not that of their strings. Until glibc 2.32 an older table comes
 * before the header. */
static void add_cache(struct catalogue *catalogue)
{
    static const char magic[] = "glibc-ld.so.cache1.1";
    struct cache_header header;
    struct cache_entry entry;
    size_t size = 0;
    const char *file = read_file("/etc/ld.so.cache", 8 * MIB, &size);
    const char *cache = file ? memmem(file, size, magic, strlen(magic)) : NULL;

    size = cache ? size - (size_t)(cache - file) : 0;
    if (size < sizeof header)
        return;
    memcpy(&header, cache, sizeof header);
    for (size_t i = 0; i < header.count && i < (size - sizeof header) / sizeof entry; i++) {
        memcpy(&entry, cache + sizeof header + i * sizeof entry, sizeof entry);

        const char *path = entry.path_at < size ? cache + entry.path_at : "";
        if (is_cuda_library(path))
            add_file(base_name(path),
                     &(struct visit){catalogue, VIA_LD_SO_CACHE, directory_name(path), directory_name(path)});
    }
}

static void add_wheel(const char *name, void *context)
{
    const struct visit *visit = context;

    add_folder(visit->catalogue, VIA_NEARBY, text_format("%s/%s/lib", visit->folder, name));
}

/* NVIDIA's wheels unpack to site-packages/nvidia/NAME/lib. */
static void add_wheels_near(struct catalogue *catalogue, const char *path)
{
    const char *packages = strstr(path, "-packages/");
    const char *root_end = packages ? packages + strlen("-packages") : strstr(path, "/nvidia/");

    if (is_cuda_library(path) && path[0] == '/')
        add_folder(catalogue, VIA_NEARBY, directory_name(path));
    if (!root_end)
        return;

    struct visit visit = {.catalogue = catalogue, .folder = text_format("%.*s/nvidia", (int)(root_end - path), path)};
    if (is_first_visit(catalogue, visit.folder))
        list_directory(visit.folder, add_wheel, &visit);
}

static void add_nearby(struct catalogue *catalogue, const struct process_image *process, const char *needer)
{
    if (needer)
        add_wheels_near(catalogue, needer);
    EACH (object, process->objects)
        add_wheels_near(catalogue, object->path);
    if (variable("CONDA_PREFIX"))
        add_folder(catalogue, VIA_NEARBY, text_format("%s/lib", variable("CONDA_PREFIX")));
    if (variable("CUDA_HOME"))
        add_folder(catalogue, VIA_NEARBY, text_format("%s/lib64", variable("CUDA_HOME")));
    add_folders(catalogue, VIA_NEARBY, "/usr/local/cuda/lib64:/usr/local/nvidia/lib64:/usr/lib/wsl/lib", "");
}

void catalogue_make(struct catalogue *catalogue, const struct process_image *process, const char *needer)
{
    const char *program = program_path(process);
    const char *owner = needer ? needer : program;
    struct elf_links links = elf_file_links(owner);

    *catalogue = (struct catalogue){.end = &catalogue->first, .visited = ":"};
    if (!*links.runpath) {
        add_folders(catalogue, VIA_RPATH, links.rpath, owner);
        add_folders(catalogue, VIA_RPATH, process->program_rpath, program);
    }
    add_folders(catalogue, VIA_LD_LIBRARY_PATH, with_colons(process->library_path), program);
    add_folders(catalogue, VIA_RUNPATH, links.runpath, owner);
    add_cache(catalogue);
    add_folders(catalogue, VIA_DEFAULT, MULTIARCH_FOLDER ":/usr/lib64", "");
    add_nearby(catalogue, process, needer);
}
