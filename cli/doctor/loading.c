#include "doctor/loading.h"

#include "base/text.h"
#include "cuda/libraries.h"
#include "doctor/steps.h"
#include "host/elf_file.h"
#include "host/environment.h"
#include "host/search_path.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

/* The loader settles all that a binary names before any library's own needs, so here the needed come first. */
static const char linking_order[] = "runtime nvrtc nvjitlink cublaslt cublas cusparse cusolver cufft curand cudnn nccl";

/* With dlopen, cuSOLVER may come first, and then it is its search that finds cuBLAS. */
static const char opening_order[] = "runtime cudnn cufft cusolver cublas cublaslt cusparse";

struct loader {
    const struct python *python;
    const struct installation *installation;
    int major;
    const struct preloading *preloading;
    bool only_wheels;
};

static const char *first_copy(const char *binary, const char *name, const char *steps)
{
    struct process_image process = {.library_path = text_or_empty(variable("LD_LIBRARY_PATH"))};
    struct catalogue catalogue;

    catalogue_make(&catalogue, &process, binary);
    for (const struct copy *copy = catalogue.first; copy; copy = copy->next) {
        if (text_equal(base_name(copy->path), name) && text_matches(search_step_name(copy->via), steps) &&
            elf_file_is_loadable(copy->path))
            return copy->path;
    }
    return NULL;
}

/* Python's own RPATH counts too: it is how conda's libraries are found. */
static const char *search_rpaths(const struct python *python, const char *binary, const char *name)
{
    char program[PATH_MAX];
    const char *path = first_copy(binary, name, "RPATH");

    if (path || *elf_file_links(binary).runpath || !realpath(python->program, program))
        return path;
    return first_copy(program, name, "RPATH");
}

const char *search_as(const struct python *python, const char *binary, const char *name)
{
    const char *path = search_rpaths(python, binary, name);

    return path ? path : first_copy(binary, name, "LD_LIBRARY_PATH,RUNPATH,ld.so.cache,default");
}

/* Since CUDA 13 the wheels share one folder. Before, each had its own. */
static const char *in_wheel(const struct loader *loader, const char *name)
{
    const char *path = find_under(loader->python->folders, text_format("nvidia/cu%d/lib/%s", loader->major, name));

    return path ? path : find_under(loader->python->folders, text_format("nvidia/*[!0-9]/lib/%s", name));
}

static const char *under_variable(const char *root, const char *name)
{
    return variable(root) ? find_under(variable(root), text_format("lib*/%s", name)) : NULL;
}

/* NULL if it would not be found. */
static const char *locate(const struct loader *loader, const char *name)
{
    bool by_pathfinder = loader->preloading && loader->preloading->is_pathfinder;
    const char *path = loader->only_wheels || by_pathfinder ? in_wheel(loader, name) : NULL;

    if (loader->only_wheels)
        return path;
    if (!path && by_pathfinder)
        path = under_variable("CONDA_PREFIX", name);
    if (!path)
        path = search_as(loader->python, loader->installation->binary, name);
    if (!path && by_pathfinder)
        path = under_variable(variable("CUDA_PATH") ? "CUDA_PATH" : "CUDA_HOME", name);
    return path;
}

static void *already_loaded(const char *name)
{
    return dlopen(name, RTLD_NOW | RTLD_NOLOAD);
}

/* The shim learns of a failure from dlerror, so it is asked for at once. */
static void *open_file(const char *path, const char **error)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);

    *error = library ? "" : text_format("%s", dlerror());
    return library;
}

/* A library with no search path of its own inherits the RPATH of the binary that asked for it, which we lack. */
static void load_inheritance(const struct loader *loader, const char *path)
{
    struct elf_links links = elf_file_links(path);
    const char *error;

    for (const char *name; !*links.runpath && !*links.rpath && (name = text_split(&links.needed, ':'));) {
        const char *needed = is_cuda_library(name) && !already_loaded(name)
                                 ? search_rpaths(loader->python, loader->installation->binary, name)
                                 : NULL;
        if (needed)
            open_file(needed, &error);
    }
}

/* One that can't be found is still asked for, so that the shim sees it fail. */
static void *load(const struct loader *loader, const char *name)
{
    void *library = already_loaded(name);
    const char *path = library ? NULL : locate(loader, name);
    const char *error;

    if (library || (!path && !loader->installation->framework))
        return library;
    step_begin("loading %s", name);
    if (path)
        load_inheritance(loader, path);
    if (!(library = open_file(path ? path : name, &error)))
        step_failed("%s", error);
    return library;
}

/* NULL if we know none. Builds for CUDA 12 went from cuDNN 8 to 9, and do not say which they want. */
static const char *usual_name(const struct loader *loader, enum library library)
{
    const char *name = library_file_name(library, loader->major);
    const char *oldest = library_file_name(library, OLDEST_CUDA_MAJOR);

    if (name && library == LIBRARY_CUDNN && loader->major < NEWEST_CUDA_MAJOR && !in_wheel(loader, name) &&
        !locate(loader, name) && locate(loader, oldest))
        return oldest;
    return name;
}

static const char *name_among(const char *names, enum library library)
{
    const char *name;

    while ((name = text_split(&names, ':')) && !is_library(name, library))
        continue;
    return name;
}

/* The frameworks pass over what fails here. */
static void preload(const struct loader *loader)
{
    const char *ids = loader->preloading->libraries;
    const char *error;

    for (const char *id; (id = text_split(&ids, ' '));) {
        const char *name = usual_name(loader, library_with_id(id));
        const char *path = name && !already_loaded(name) ? in_wheel(loader, name) : NULL;

        if (!path && name && loader->preloading->is_pathfinder)
            path = locate(loader, name);
        if (path) {
            step_begin("loading %s", name);
            open_file(path, &error);
        }
    }
}

static bool choose_newest_major(struct loader *loader)
{
    for (loader->major = NEWEST_CUDA_MAJOR; loader->major >= OLDEST_CUDA_MAJOR; loader->major--) {
        if (locate(loader, usual_name(loader, LIBRARY_RUNTIME)) || locate(loader, usual_name(loader, LIBRARY_CUBLAS)))
            return true;
    }
    return false;
}

/* With no framework, it is NVIDIA's wheels that are checked, or else what the loader finds. */
static void choose_what_is_at_hand(struct loader *loader)
{
    loader->only_wheels = true;
    if (!(loader->only_wheels = choose_newest_major(loader)))
        choose_newest_major(loader);
}

void load_libraries(const struct python *python, const struct installation *installation, struct loaded *loaded)
{
    const struct framework_layout *framework = installation->framework;
    struct loader loader = {python, installation, .preloading = preloading_of(installation)};
    const char *needs = framework && framework->names_its_needs ? needs_of(installation) : NULL;
    const char *ids = needs ? linking_order : opening_order;

    if (framework)
        loader.major = cuda_major_of(installation);
    else
        choose_what_is_at_hand(&loader);
    if (!needs && !usual_name(&loader, LIBRARY_RUNTIME)) {
        step_left_out("the libraries, since %s", framework ? text_format("those of CUDA %d are not known", loader.major)
                                                           : "neither a framework nor CUDA was found");
        return;
    }
    if (loader.preloading)
        preload(&loader);
    for (const char *id; (id = text_split(&ids, ' '));) {
        enum library library = library_with_id(id);
        const char *name = needs ? name_among(needs, library) : usual_name(&loader, library);

        if (name)
            loaded->libraries[library] = load(&loader, name);
    }
    /* A library that has no place in the order comes last. */
    for (enum library library = LIBRARY_RUNTIME; needs && library < LIBRARY_COUNT; library++) {
        if (!loaded->libraries[library] && name_among(needs, library))
            loaded->libraries[library] = load(&loader, name_among(needs, library));
    }
    step_passed("the libraries load");
}

void *load_driver(void)
{
    const char *error;

    return open_file("libcuda.so.1", &error);
}
