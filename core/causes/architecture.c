/* Machine code runs only on the major architecture that it was built for. For a later one the driver must compile the
 * binary's PTX, if it has any. */
#include "causes/rules.h"

#include "base/text.h"
#include "causes/names.h"
#include "cuda/libraries.h"
#include "cuda/releases.h"

#include <inttypes.h>

static bool may_compile_ptx(const struct facts *facts)
{
    return !text_equal(variable_in(facts, "CUDA_DISABLE_PTX_JIT"), "1");
}

static bool fits(const struct code_fact *code, int64_t gpu)
{
    if (text_equal(code->suffix, "a"))
        return code->architecture == gpu;
    return code->architecture <= gpu && ((code->is_ptx && !*code->suffix) || code->architecture / 10 == gpu / 10);
}

static const char *list_architectures(const struct facts *facts)
{
    const char *list = "";

    EACH (code, facts->image.code)
        list = text_join(
            list, ", ",
            text_format("%s_%" PRId64 "%s", code->is_ptx ? "compute" : "sm", code->architecture, code->suffix));
    return list;
}

static void advise_on_building(struct cause *cause, const struct facts *facts, bool gpu_is_older)
{
    int gpu = (int)facts->gpu->architecture;
    const char *holder = facts->image.holder;
    const char *release = "";

    if (gpu_is_older && last_release_for(gpu))
        release = text_format(", with CUDA %s or earlier", release_for_people(last_release_for(gpu)));
    if (!gpu_is_older && first_release_naming(gpu))
        release = text_format(", with CUDA %s or later", release_for_people(first_release_naming(gpu)));

    if (text_matches(holder, "*/libtorch_cuda*"))
        add_fix(cause,
                "Install a PyTorch that was built for sm_%d%s. torch.cuda.get_arch_list() shows what a build has.", gpu,
                release);
    else if (is_cuda_library(holder))
        add_fix(cause, "Use a %s that was built for sm_%d%s.", base_name(holder), gpu, release);
    else if (uses(facts, PYTORCH) && *holder)
        add_fix(cause, "Build %s again with TORCH_CUDA_ARCH_LIST=%d.%d%s, or install a build for this GPU.",
                base_name(holder), gpu / 10, gpu % 10, release);
    else
        add_fix(cause, "Build it again for this GPU (nvcc -arch=sm_%d)%s.", gpu, release);
    add_fix(cause, "Another driver won't help.");
}

/* A library may look for a kernel that it can do without, and then fail for a reason of its own. */
static bool failed_for_want_of_code(const struct facts *facts)
{
    const struct call_fact *inner = failed_with_one_of(facts, status_is_about_code);

    if (!inner || facts->call.cuda_status != NO_CUDA_STATUS)
        return inner && (status_is_about_code(facts->call.cuda_status) ||
                         facts->call.cuda_status == cudaErrorInvalidResourceHandle ||
                         facts->call.cuda_status == cudaErrorSymbolNotFound);
    if (text_equal(facts->call.library, "nccl"))
        return text_matches(inner->name, "cu*Launch*");
    return !text_matches(facts->call.status_name, "*_INVALID_*,*_BAD_PARAM*,*ALLOC*") &&
           !failed_with(facts, CUDA_ERROR_OUT_OF_MEMORY) && !failed_with_one_of(facts, status_is_sticky);
}

void no_code_for_gpu(const struct facts *facts, struct causes *causes)
{
    bool all_later = true;
    bool ptx_would_fit = false;

    if (!failed_for_want_of_code(facts) || failed_with(facts, CUDA_ERROR_UNSUPPORTED_PTX_VERSION) || !facts->gpu ||
        facts->gpu->architecture <= 0 || facts->image.code.count == 0)
        return;
    EACH (code, facts->image.code) {
        if (fits(code, facts->gpu->architecture) && (!code->is_ptx || may_compile_ptx(facts)))
            return;
        ptx_would_fit |= fits(code, facts->gpu->architecture);
        all_later &= code->architecture > facts->gpu->architecture;
    }

    struct cause *cause =
        add_cause(causes, all_later ? "gpu-too-old" : "gpu-too-new", CERTAIN, "%s %s %s",
                  *facts->image.holder ? base_name(facts->image.holder) : "the binary that was loaded",
                  all_later ? "has code only for later GPUs than" : "has no code for", gpu_title(facts->gpu));
    add_evidence(cause, "built", "for %s", list_architectures(facts));
    if (*facts->image.holder)
        add_evidence(cause, "", "%s", facts->image.holder);
    add_evidence(cause, "gpu", "sm_%" PRId64, facts->gpu->architecture);
    if (ptx_would_fit)
        add_fix(cause, "Unset CUDA_DISABLE_PTX_JIT, so that the driver can compile its PTX.");
    else
        advise_on_building(cause, facts, all_later);
}

/* An old library rejects a bad argument as a new one does. */
static bool could_be_for_want_of_code(const struct facts *facts)
{
    if (facts->foreseen || failed_for_want_of_code(facts))
        return facts->image.code.count == 0;
    return !failed_inside_cuda(facts) && !rejects_handle(facts) &&
           text_matches(facts->call.status_name,
                        "*_ARCH_MISMATCH,*_EXECUTION_FAILED*,*_INTERNAL_ERROR,*_NOT_INITIALIZED");
}

static void blame_old_release(const struct facts *facts, struct causes *causes, const struct file_fact *file,
                              const char *title)
{
    const char *needed = release_for_people(first_release_for((int)facts->gpu->architecture));
    struct cause *cause =
        add_cause(causes, "gpu-too-new", LIKELY, "%s is probably too old for %s", title, gpu_title(facts->gpu));

    add_evidence(cause, "library", "%s", file_title(file));
    add_evidence(cause, "gpu", "sm_%" PRId64 ", for which CUDA %s was the first to have code", facts->gpu->architecture,
                 needed);
    if (facts->foreseen && may_compile_ptx(facts))
        add_evidence(cause, "effect", "the driver may now spend minutes compiling its kernels, and they may then fail");
    if (uses(facts, PYTORCH))
        add_fix(cause,
                "Install a PyTorch that was built for CUDA %s or later. A newer driver or system toolkit won't help.",
                needed);
    else
        add_fix(cause, "Use a build for CUDA %s or later, or an older GPU. A newer driver won't help.", needed);
}

static void blame_new_release(const struct facts *facts, struct causes *causes, const struct file_fact *file,
                              const char *title)
{
    const char *last = release_for_people(last_release_for((int)facts->gpu->architecture));
    struct cause *cause =
        add_cause(causes, "gpu-too-old", LIKELY, "%s is probably too old for %s", gpu_title(facts->gpu), title);

    add_evidence(cause, "library", "%s", file_title(file));
    add_evidence(cause, "gpu", "sm_%" PRId64 ", for which CUDA %s was the last to have code", facts->gpu->architecture,
                 last);
    add_fix(cause, "Use a build%s for CUDA %s or earlier, or a newer GPU.", uses(facts, PYTORCH) ? " of PyTorch" : "",
            last);
}

/* For when the binary can't be read. */
void release_misses_gpu(const struct facts *facts, struct causes *causes)
{
    bool in_blas = is_in_blas(facts);
    const struct file_fact *file = loaded_library(facts, in_blas ? LIBRARY_CUBLAS : LIBRARY_RUNTIME);
    int release = file ? release_of_file(file) : 0;

    if (!facts->gpu || !release || !could_be_for_want_of_code(facts))
        return;

    int gpu = (int)facts->gpu->architecture;
    const char *title = text_format("CUDA %s%s", release_for_people(release), in_blas ? "'s cuBLAS" : "");
    if (release < first_release_for(gpu))
        blame_old_release(facts, causes, file, title);
    else if (last_release_for(gpu) && release > last_release_for(gpu))
        blame_new_release(facts, causes, file, title);
}
