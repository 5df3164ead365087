/* The driver is there, and of the wrong release. */
#include "causes/rules.h"

#include "base/text.h"
#include "causes/names.h"
#include "cuda/libraries.h"
#include "cuda/releases.h"

#include <string.h>

static void show_driver(struct cause *cause, const struct facts *facts)
{
    const struct file_fact *library = loaded_library(facts, LIBRARY_DRIVER);
    const char *version = library && *library->version ? library->version : facts->driver.version;
    const char *release =
        facts->driver.cuda > 0 ? text_format("for CUDA up to %s", release_for_people(facts->driver.cuda)) : "";

    if (*version || *release)
        add_evidence(cause, "found", "driver %s", text_join(version, *release ? ", " : "", release));
}

static void advise_on_old_driver(struct cause *cause, const struct facts *facts, int needed, bool within_major)
{
    int branch = driver_for_release(needed);

    if (facts->driver.cuda > 0)
        add_fix(cause, "Use a build%s for CUDA %s.",
                uses(facts, PYTORCH) ? " of PyTorch"
                : uses(facts, JAX)   ? " of JAX"
                                     : "",
                within_major ? text_format("%d", (int)facts->driver.cuda / 1000)
                             : text_format("%s or earlier", release_for_people(facts->driver.cuda)));
    add_fix(cause, "%s the administrator for %s, or for NVIDIA's cuda-compat package.",
            facts->driver.cuda > 0 ? "Or ask" : "Ask",
            branch ? text_format("driver %d or later", branch) : "a newer driver");
}

static void blame_ptx(const struct facts *facts, struct causes *causes)
{
    struct cause *cause =
        add_cause(causes, "driver-too-old", CERTAIN, "the driver is too old for the PTX that it was asked to compile");
    const char *version = "";

    EACH (code, facts->image.code)
        version = code->is_ptx ? code->ptx_version : version;

    int needed = release_of_ptx(version);
    show_driver(cause, facts);
    if (*version)
        add_evidence(cause, "needed", "PTX %s%s%s", version,
                     needed ? text_format(", from CUDA %s", release_for_people(needed)) : "",
                     *facts->image.holder ? text_format(", in %s", facts->image.holder) : "");
    if (facts->gpu && facts->gpu->architecture > 0)
        add_fix(cause, "Build machine code for this GPU (nvcc -arch=sm_%d), so that the driver need not compile it.",
                (int)facts->gpu->architecture);
    advise_on_old_driver(cause, facts, needed, false);
}

/* Since CUDA 11 a release runs on any driver of its major version. */
static const struct file_fact *library_of_later_major(const struct facts *facts)
{
    const struct file_fact *file = loaded_library(facts, is_in_blas(facts) ? LIBRARY_CUBLAS : LIBRARY_RUNTIME);

    return file && facts->driver.cuda > 0 && library_major(file->name) > facts->driver.cuda / 1000 ? file : NULL;
}

/* A library's own runtime turns an old driver down before any call to it has failed. */
static bool could_be_turned_down(const struct facts *facts, const struct file_fact *later)
{
    return later && !is_compiling(facts) && !failed_inside_cuda(facts) && !facts->has_context &&
           text_matches(facts->call.name, "*Create,cublasInit,ncclCommInit*");
}

void driver_too_old(const struct facts *facts, struct causes *causes)
{
    const struct file_fact *later = library_of_later_major(facts);
    const struct file_fact *driver = loaded_library(facts, LIBRARY_DRIVER);

    bool lacks_symbol =
        *facts->load.symbol && !facts->load.is_lookup && is_library(facts->load.library, LIBRARY_DRIVER);
    bool turned_down = driver && (failed_with(facts, cudaErrorInsufficientDriver) ||
                                  strstr(facts->words, "driver version is insufficient"));
    bool lacks_feature = failed_with(facts, CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER) ||
                         ends_with(facts->call.status_name, "_INCOMPATIBLE_CUDA_DRIVER");

    if (failed_with(facts, CUDA_ERROR_UNSUPPORTED_PTX_VERSION)) {
        blame_ptx(facts, causes);
        return;
    }
    if (!lacks_symbol && !turned_down && !lacks_feature && !could_be_turned_down(facts, later))
        return;

    /* The runtime says the same of a driver that is broken. */
    enum confidence confidence = lacks_symbol || lacks_feature || (turned_down && later) ? CERTAIN : LIKELY;
    int needed = later ? library_major(later->name) * 1000 : 0;
    const char *needer = lacks_symbol ? base_name(facts->load.needed_by)
                         : later      ? text_format("CUDA %d", needed / 1000)
                                      : facts->call.name;
    struct cause *cause =
        add_cause(causes, "driver-too-old", confidence, "the driver is %stoo old for %s", hedge(confidence), needer);

    show_driver(cause, facts);
    if (lacks_symbol)
        add_evidence(cause, "needed", "a driver that has %s", facts->load.symbol);
    else if (later)
        add_evidence(cause, "needed", "by %s", file_title(later));
    advise_on_old_driver(cause, facts, needed, later && facts->driver.cuda >= 11000);
}

static const struct file_fact *copy_for_kernel_module(const struct facts *facts)
{
    EACH (copy, facts->copies) {
        if (is_library(copy->name, LIBRARY_DRIVER) && *copy->version &&
            text_equal(copy->version, facts->driver.version))
            return copy;
    }
    return NULL;
}

void driver_mismatch(const struct facts *facts, struct causes *causes)
{
    const struct file_fact *library = loaded_library(facts, LIBRARY_DRIVER);
    const struct file_fact *good = copy_for_kernel_module(facts);

    if (!failed_with(facts, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH) &&
        !failed_with(facts, CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE))
        return;

    struct cause *cause = add_cause(causes, "driver-mismatch", CERTAIN,
                                    "the libcuda that was loaded does not go with the driver in the kernel");
    if (library) {
        add_evidence(cause, "loaded", "%s", file_title(library));
        add_evidence(cause, "", "%s", file_origin(facts, library));
    }
    if (*facts->driver.version)
        add_evidence(cause, "kernel", "module %s", facts->driver.version);
    if (good)
        add_evidence(cause, "good", "%s", file_title(good));

    if (library && how_to_remove(facts, library) && (good || strstr(library->path, "/compat")))
        add_fix(cause, "%s", how_to_remove(facts, library));
    else if (good)
        add_fix(cause, "Put %s first in LD_LIBRARY_PATH.", directory_name(good->path));
    else if (library && strstr(library->path, "/compat"))
        add_fix(cause, "Take %s out of the loader's search (/etc/ld.so.conf.d), and run ldconfig.",
                directory_name(library->path));
    else if (*facts->driver.container)
        add_fix(cause, "Use the host's libcuda in this container, not one from the image. If the host's driver was "
                       "upgraded, reboot it.");
    else
        add_fix(cause,
                "The driver was probably upgraded while the old one was running. Reboot, or ask the administrator.");
    if (library && strstr(library->path, "/compat"))
        add_fix(cause, "A compat folder is only for data-centre GPUs whose driver is older than its libcuda.");
}
