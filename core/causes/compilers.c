/* NVRTC or nvJitLink turned down what it was given, and its log says why. */
#include "causes/rules.h"

#include "base/text.h"
#include "causes/names.h"
#include "cuda/libraries.h"
#include "cuda/releases.h"

#include <string.h>

static void show_compiler(struct cause *cause, const struct file_fact *compiler)
{
    if (compiler)
        add_evidence(cause, "library", "%s", file_title(compiler));
}

/* The option is not in the facts, but programs nearly always compile for the GPU that they have. */
static bool blame_architecture(const struct facts *facts, struct causes *causes, const struct file_fact *compiler)
{
    int gpu = facts->gpu ? (int)facts->gpu->architecture : 0;
    int release = compiler && text_matches(compiler->version, "1?.*") ? release_in_version(compiler->version) : 0;
    bool too_new = release && release < first_release_naming(gpu);
    bool too_old = release && last_release_for(gpu) && release > last_release_for(gpu);

    if (!strstr(facts->words, "invalid value for --gpu-architecture") || (!too_new && !too_old))
        return false;

    struct cause *cause = add_cause(causes, too_new ? "gpu-too-new" : "gpu-too-old", LIKELY,
                                    "NVRTC %s probably can't compile for %s, which is sm_%d",
                                    release_for_people(release), gpu_title(facts->gpu), gpu);
    show_compiler(cause, compiler);
    add_fix(cause, "Use a build%s for CUDA %s or %s.", uses(facts, PYTORCH) ? " of PyTorch" : "",
            release_for_people(too_new ? first_release_naming(gpu) : last_release_for(gpu)),
            too_new ? "later" : "earlier");
    return true;
}

static void blame_driver_compiler(const struct facts *facts, struct causes *causes)
{
    if (failed_with(facts, CUDA_ERROR_JIT_COMPILER_NOT_FOUND)) {
        add_fix(
            add_cause(causes, "library-missing", CERTAIN,
                      "the driver can't find its compiler, libnvidia-ptxjitcompiler.so.1"),
            "Install the driver's libraries again. A container needs NVIDIA_DRIVER_CAPABILITIES to include compute.");
    } else if (facts->call.cuda_status == CUDA_ERROR_INVALID_PTX) {
        add_fix(
            add_cause(causes, "compile-error", CERTAIN, "the driver could not compile the PTX that it was given"),
            "ptxas names the line, and so does CU_JIT_ERROR_LOG_BUFFER. Check that the text ends with a zero byte.");
    }
}

void compile_error(const struct facts *facts, struct causes *causes)
{
    enum library library = library_with_id(facts->call.library);

    blame_driver_compiler(facts, causes);

    if (!is_compiling(facts) || !*facts->words)
        return;

    const struct file_fact *compiler = loaded_library(facts, library);
    struct cause *cause;
    if (text_matches(facts->words, "*failed to open libnvrtc-builtins*")) {
        cause = add_cause(causes, "library-missing", CERTAIN, "NVRTC can't find its own libnvrtc-builtins");
        show_compiler(cause, compiler);
        add_fix(cause, "Add the folder that has it, usually %s, to LD_LIBRARY_PATH.",
                compiler ? directory_name(compiler->path) : "libnvrtc's own");
    } else if (!blame_architecture(facts, causes, compiler)) {
        cause = add_cause(causes, "compile-error", CERTAIN, "%s could not %s the code that it was given",
                          library_title(library), library == LIBRARY_NVRTC ? "compile" : "link");
        show_compiler(cause, compiler);
        if (text_matches(facts->words, "*cannot open source file*,*could not open source file*"))
            add_fix(cause, "Give it the folder with that header (-I). For CUDA's own, install the toolkit's headers "
                           "and set CUDA_PATH.");
        else
            add_fix(cause, "Mend what the log names. If a framework wrote the code, check that it was built for this "
                           "CUDA release.");
    }
}
