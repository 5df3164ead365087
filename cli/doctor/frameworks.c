#include "doctor/frameworks.h"

#include "base/system.h"
#include "base/text.h"
#include "cuda/libraries.h"
#include "host/elf_file.h"

#include <stdlib.h>
#include <string.h>

static const char *contents_of(const struct installation *installation, const char *pattern)
{
    const char *path = *pattern ? find_under(installation->root, pattern) : NULL;
    const char *contents = path ? read_file(path, 1 * MIB, NULL) : NULL;

    return contents ? contents : "";
}

const struct preloading *preloading_of(const struct installation *installation)
{
    const struct framework_layout *framework = installation->framework;

    for (size_t i = 0; framework && i < COUNT(framework->preloadings); i++) {
        if (*framework->preloadings[i].since &&
            (!*installation->version || strverscmp(installation->version, framework->preloadings[i].since) >= 0))
            return &framework->preloadings[i];
    }
    return NULL;
}

const char *needs_of(const struct installation *installation)
{
    const char *binaries = installation->framework->binaries;
    const char *needs = "";

    for (const char *pattern; (pattern = text_split(&binaries, ' '));) {
        const char *path = find_under(installation->root, pattern);
        const char *needed = path ? elf_file_links(path).needed : "";

        for (const char *name; (name = text_split(&needed, ':'));) {
            if (is_cuda_library(name))
                needs = text_join(needs, ":", name);
        }
    }
    return needs;
}

int cuda_major_of(const struct installation *installation)
{
    static const char tensorflow_header[] = "tensorflow/include/external/*/cuda/cuda/cuda_config.h";
    const char *needs = needs_of(installation);
    const char *number = text_between(installation->binary, "jax_plugins/xla_cuda", "/");

    for (const char *name; (name = text_split(&needs, ':'));) {
        if (is_library(name, LIBRARY_RUNTIME) || is_library(name, LIBRARY_CUBLAS))
            return library_major(name);
    }
    if (installation->framework->is_one_build)
        number = text_between(contents_of(installation, tensorflow_header), "TF_CUDART_VERSION \"", "\"");
    return number ? (int)strtol(number, NULL, 10) : 0;
}

/* The first package of its name hides the others, even if it is built for CPUs alone. */
static bool find_installation(const struct python *python, const struct framework *known,
                              struct installation *installation)
{
    const struct framework_layout *framework = &known->layout;
    const char *package = find_under(python->folders, framework->package);
    const char *root = package ? directory_name(directory_name(package)) : "";
    const char *binary = find_under(root, text_between(framework->binaries, "", " "));
    const char *record = find_under(root, text_format("%s.dist-info", framework->distributions));
    const char *version = record ? text_between(base_name(record), "-", ".dist-info") : "";

    *installation = (struct installation){framework, known->name, version, root, binary};
    /* A build from source may have no metadata. */
    if (!record)
        installation->version =
            text_or_empty(text_between(contents_of(installation, framework->version_module), "__version__ = '", "'"));
    return binary && cuda_major_of(installation) > 0;
}

int find_installations(const struct python *python, struct installation *installations)
{
    int count = 0;

    /* Those that show a wish for CUDA come first. */
    for (int is_one_build = false; is_one_build <= true; is_one_build++) {
        for (const struct framework *known = NULL; (known = next_framework(known));) {
            if (*known->layout.package && known->layout.is_one_build == is_one_build)
                count += find_installation(python, known, &installations[count]);
        }
    }
    if (count == 0)
        installations[count++] = (struct installation){NULL, "CUDA", "", "", python->program};
    return count;
}
