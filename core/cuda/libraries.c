#include "cuda/libraries.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    char id[12];
    char stem[16];
    char title[12];
    int newest_major;
    char handles[20]; /* what its functions call their handle */
} intercepted[LIBRARY_COUNT] = {
    [LIBRARY_DRIVER] = {"driver", "libcuda", "the driver", 1, ""},
    [LIBRARY_RUNTIME] = {"runtime", "libcudart", "the runtime", 13, ""},
    [LIBRARY_CUBLAS] = {"cublas", "libcublas", "cuBLAS", 13, "handle"},
    [LIBRARY_CUBLASLT] = {"cublaslt", "libcublasLt", "cuBLASLt", 13, "lightHandle"},
    [LIBRARY_CUSOLVER] = {"cusolver", "libcusolver", "cuSOLVER", 12, "handle"},
    [LIBRARY_CUDNN] = {"cudnn", "libcudnn", "cuDNN", 9, "handle"},
    [LIBRARY_CUSPARSE] = {"cusparse", "libcusparse", "cuSPARSE", 12, "handle"},
    [LIBRARY_CUFFT] = {"cufft", "libcufft", "cuFFT", 12, "plan,handle"},
    [LIBRARY_CURAND] = {"curand", "libcurand", "cuRAND", 10, "generator"},
    [LIBRARY_NCCL] = {"nccl", "libnccl", "NCCL", 2, "comm"},
    [LIBRARY_NVRTC] = {"nvrtc", "libnvrtc", "NVRTC", 13, ""},
    [LIBRARY_NVJITLINK] = {"nvjitlink", "libnvJitLink", "nvJitLink", 13, ""},
};

static const char cuda_stems[] = "libcuda,libcudart,libcublas,libcublasLt,libcusolver,libcusolverMg,libcusparse,"
                                 "libcusparseLt,libcufft,libcurand,libcudnn,libcudnn_*,libnccl,libnvrtc,libnvJitLink,"
                                 "libnvrtc-builtins";

const char *library_id(enum library library)
{
    return intercepted[library].id;
}

enum library library_with_id(const char *id)
{
    enum library library = 0;

    while (library < LIBRARY_COUNT && !text_equal(id, intercepted[library].id))
        library++;
    return library;
}

const char *library_title(enum library library)
{
    return library < LIBRARY_COUNT ? intercepted[library].title : "the library";
}

const char *library_handle_names(enum library library)
{
    return intercepted[library].handles;
}

/* libnccl-net.so and libnvrtc-builtins.so are libraries of their own; only a hash after the dash is passed over. */
size_t library_stem_length(const char *file_name)
{
    size_t stem = strcspn(file_name, ".-");
    size_t whole = strcspn(file_name, ".");
    bool hashed = stem < whole && stem + 1 + strspn(file_name + stem + 1, "0123456789abcdef") == whole;

    return hashed ? stem : whole;
}

bool same_library(const char *path, const char *other_path)
{
    const char *name = base_name(path);
    const char *other_name = base_name(other_path);
    size_t length = library_stem_length(name);

    return length == library_stem_length(other_name) && strncmp(name, other_name, length) == 0;
}

bool is_library(const char *path, enum library library)
{
    return same_library(path, intercepted[library].stem);
}

bool is_part_of(const char *path, enum library library)
{
    return is_library(path, library) || (library == LIBRARY_CUDNN && starts_with(base_name(path), "libcudnn_"));
}

bool is_cuda_library(const char *path)
{
    char stem[64];

    text_copy(stem, sizeof stem, base_name(path));
    if (!text_matches(stem, "lib*.so,lib*.so.*"))
        return false;
    stem[library_stem_length(stem)] = '\0';
    return text_matches(stem, cuda_stems);
}

int library_major(const char *path)
{
    const char *suffix = strstr(base_name(path), ".so.");
    long major = suffix ? strtol(suffix + strlen(".so."), NULL, 10) : 0;

    return major > 0 && major < 1000 ? (int)major : 0;
}

bool library_major_is_known(enum library library, int major)
{
    return major > 0 && major <= intercepted[library].newest_major;
}
