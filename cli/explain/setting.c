#include "explain/setting.h"

#include "base/text.h"
#include "cuda/libraries.h"

#include <stdio.h>
#include <string.h>

static const struct pair frameworks[] = {
    {"PyTorch", "/torch/|torch.|/aten/|pytorch|" PYTORCHS_CALL "`cu|" PYTORCHS_CALL "'cu|" PYTORCHS_CALL "cu"},
    {"JAX", "/jax/|jaxlib|jax."},
    {"TensorFlow", "tensorflow"},
    {"CuPy", "cupy"},
    {"llama.cpp", "ggml|llama.cpp"},
};

/* Each phrase is followed by a number. */
static const struct pair versions[] = {
    {"Python ", "/python"},
    {"PyTorch ", "torch-"},
    {"PyTorch ", "pytorch version: "},
    {"PyTorch ", "torch=="},
    {"JAX ", "jaxlib-"},
    {"TensorFlow ", "tensorflow-"},
    {"CUDA ", "/cuda-"},
    {"CUDA ", "/cuda/"},
    {"CUDA ", "cuda version: "},
    {"cu", "+cu"},
    {"cuDNN ", "cudnn library: "},
    {"cuDNN ", "/cudnn/"},
    {"NCCL ", "nccl version "},
    {"driver ", "driver version: "},
    {"compute capability ", "compute capability "},
    {"sm_", "capability sm_"},
};

static void mention(struct mentions *mentions, const char *label, const char *text, size_t length)
{
    char whole[LONGEST_QUOTE];

    snprintf(whole, sizeof whole, "%s%.*s", label, (int)length, text);
    for (int i = 0; i < mentions->count; i++) {
        if (text_equal(mentions->texts[i], whole))
            return;
    }
    if (mentions->count < MOST_MENTIONS)
        text_copy(mentions->texts[mentions->count++], LONGEST_QUOTE, whole);
}

static void read_versions(struct setting *setting, const struct line *line)
{
    for (size_t i = 0; i < COUNT(frameworks); i++) {
        if (says(line, frameworks[i].phrases))
            mention(&setting->frameworks, frameworks[i].name, "", 0);
    }
    for (size_t i = 0; i < COUNT(versions); i++) {
        const char *number = number_after(line, versions[i].phrases);
        size_t length = number ? strspn(number, "0123456789.") : 0;

        if (number)
            mention(&setting->versions, versions[i].name, number, length - (number[length - 1] == '.'));
    }
}

/* CUDA's libraries, and Python's environments. */
static void read_paths(struct setting *setting, const struct line *line)
{
    static const char ends[] = " \t\"'`:,;(){}[]";
    char path[LONGEST_LINE];

    for (const char *start = line->text; *(start += strspn(start, ends)); start += strcspn(start, ends)) {
        snprintf(path, sizeof path, "%.*s", (int)strcspn(start, ends), start);

        const char *packages = strstr(path, "-packages/");
        if (strstr(path, ".so") && is_cuda_library(path))
            mention(&setting->paths, "", path, strlen(path));
        else if (packages)
            mention(&setting->paths, "", path, (size_t)(packages - path) + strlen("-packages"));
    }
}

void read_setting(struct setting *setting, const struct line *line)
{
    read_versions(setting, line);
    read_paths(setting, line);
}
