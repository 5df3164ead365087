/* From the packages of PyTorch 2.5, 2.8 and 2.11, JAX 0.10, CuPy 14 and TensorFlow 2.22. The release in which each
 * began to preload is from its wheel and that of the release before. */
#include "doctor/frameworks.h"

#include "base/system.h"
#include "base/text.h"
#include "cuda/libraries.h"
#include "host/elf_file.h"

#include <stdlib.h>
#include <string.h>

static const struct framework_layout frameworks[MOST_INSTALLATIONS] = {
    {
        .name = "PyTorch",
        .package = "torch/lib",
        .distributions = "torch-*",
        .version_module = "torch/version.py",
        .binaries = "torch/lib/libtorch_cuda.so torch/lib/libtorch_cuda_linalg.so torch/lib/libcaffe2_nvrtc.so",
        .preloadings = {{.since = "2.10",
                         .libraries = "cublaslt cublas cudnn nvrtc cufft curand nvjitlink cusparse cusolver nccl"},
                        {.since = "2.6", .libraries = "nvrtc nvjitlink"}},
        .names_its_needs = true,
    },
    {
        .name = "JAX",
        .package = "jax_plugins/xla_cuda*",
        .distributions = "jax_cuda*_pjrt-*",
        .binaries = "jax_plugins/xla_cuda*/xla_cuda_plugin.so",
        .preloadings = {{.since = "0.6.2",
                         .libraries = "runtime nvrtc cublas cublaslt nccl cusparse cusolver cufft cudnn"}},
    },
    {
        .name = "CuPy",
        .package = "cupy_backends/cuda",
        .distributions = "cupy[-_]*",
        .binaries = "cupy_backends/cuda/libs/cublas.*so cupy_backends/cuda/libs/cusolver.*so "
                    "cupy_backends/cuda/libs/cusparse.*so cupy_backends/cuda/libs/curand.*so",
        .preloadings = {{.since = "14",
                         .libraries = "cublaslt cublas nvjitlink cusparse cusolver curand",
                         .is_pathfinder = true}},
        .names_its_needs = true,
    },
    {
        .name = "TensorFlow",
        .package = "tensorflow/python",
        .distributions = "tensorflow-*",
        .binaries = "tensorflow/libtensorflow_framework.so.2",
        .is_one_build = true,
    },
};

static const char *contents_of(const struct installation *installation, const char *pattern)
{
    const char *path = pattern ? find_under(installation->root, pattern) : NULL;
    const char *contents = path ? read_file(path, 1 * MIB, NULL) : NULL;

    return contents ? contents : "";
}

const struct preloading *preloading_of(const struct installation *installation)
{
    const struct framework_layout *framework = installation->framework;

    for (size_t i = 0; framework && i < COUNT(framework->preloadings); i++) {
        if (framework->preloadings[i].since &&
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
static bool find_installation(const struct python *python, const struct framework_layout *framework,
                              struct installation *installation)
{
    const char *package = find_under(python->folders, framework->package);
    const char *root = package ? directory_name(directory_name(package)) : "";
    const char *binary = find_under(root, text_between(framework->binaries, "", " "));
    const char *record = find_under(root, text_format("%s.dist-info", framework->distributions));
    const char *version = record ? text_between(base_name(record), "-", ".dist-info") : "";

    *installation = (struct installation){framework, framework->name, version, root, binary};
    /* A build from source may have no metadata. */
    if (!record)
        installation->version =
            text_or_empty(text_between(contents_of(installation, framework->version_module), "__version__ = '", "'"));
    return binary && cuda_major_of(installation) > 0;
}

int find_installations(const struct python *python, struct installation *installations)
{
    int count = 0;

    for (size_t i = 0; i < COUNT(frameworks); i++)
        count += find_installation(python, &frameworks[i], &installations[count]);
    if (count == 0)
        installations[count++] = (struct installation){NULL, "CUDA", "", "", python->program};
    return count;
}
