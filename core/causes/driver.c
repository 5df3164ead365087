/* There is no driver to talk to. */
#include "causes/rules.h"

#include "base/text.h"
#include "cuda/libraries.h"

void driver_stub(const struct facts *facts, struct causes *causes)
{
    const struct file_fact *stub = loaded_library(facts, LIBRARY_DRIVER);
    bool lacks_symbol = *facts->load.symbol && is_library(facts->load.library, LIBRARY_DRIVER);
    bool says_so =
        lacks_symbol ? driver_is_stub(facts) : facts->driver.status == CUDA_ERROR_STUB_LIBRARY && *facts->call.name;

    if (is_compiling(facts) || (!failed_with(facts, CUDA_ERROR_STUB_LIBRARY) && !says_so))
        return;

    struct cause *cause = add_cause(causes, "driver-stub", CERTAIN,
                                    "the libcuda that was loaded is the toolkit's stub, which is only for linking");
    if (stub) {
        add_evidence(cause, "loaded", "%s", stub->path);
        add_evidence(cause, "", "%s", file_origin(facts, stub));
    }
    EACH (copy, facts->copies) {
        if (is_library(copy->name, LIBRARY_DRIVER)) {
            add_evidence(cause, "hidden", "%s", file_title(copy));
            break;
        }
    }
    if (stub && how_to_remove(facts, stub))
        add_fix(cause, "%s", how_to_remove(facts, stub));
    else
        add_fix(cause, "Remove the stubs folder from the RPATH and from ld.so.conf, and any link to the stub.");
    add_fix(cause, "The real libcuda.so.1 comes with the NVIDIA driver, not with the CUDA toolkit.");
}

static const struct load_fact *search_for_driver(const struct facts *facts)
{
    const struct load_fact *first = NULL;

    if (!*facts->call.name)
        return facts->load.not_found && is_library(facts->load.library, LIBRARY_DRIVER) ? &facts->load : NULL;
    EACH (load, facts->failed_loads) {
        if (load->not_found && is_library(load->name, LIBRARY_DRIVER) && (!first || library_major(load->name)))
            first = load;
    }
    return first;
}

static void explain_absence(struct cause *cause, const struct facts *facts)
{
    bool has_gpu = facts->driver.device_files || facts->driver.kernel_module || facts->driver.pci_gpus > 0;

    EACH (copy, facts->copies) {
        if (text_equal(copy->name, "libcuda.so.1") && text_equal(copy->via, "nearby") &&
            !text_matches(copy->path, "*/stubs/*,*/compat/*")) {
            add_evidence(cause, "nearby", "%s, which the loader does not search", file_title(copy));
            add_fix(cause, "Add %s to LD_LIBRARY_PATH.", directory_name(copy->path));
            return;
        }
    }
    if (!has_gpu) {
        add_evidence(cause, "machine", "no NVIDIA GPU is to be seen here");
        add_fix(cause, "Run it on a machine with a GPU. On a cluster this may be a login node: use srun or sbatch with "
                       "--gres=gpu:1.");
    } else if (*facts->driver.container) {
        add_evidence(cause, "machine", "it has an NVIDIA GPU, but this %s container was not given the driver",
                     facts->driver.container);
        add_fix(cause, "Start the container with %s.",
                text_equal(facts->driver.container, "apptainer") ? "--nv"
                : text_equal(facts->driver.container, "podman")  ? "--device nvidia.com/gpu=all"
                                                                 : "--gpus all");
    } else {
        add_evidence(cause, "machine", "it has an NVIDIA GPU, %s",
                     facts->driver.kernel_module ? "and the kernel module is loaded"
                                                 : "but no kernel module is loaded");
        add_fix(cause, "Install the NVIDIA driver with its libraries, or ask the administrator. The CUDA toolkit does "
                       "not include it.");
    }
}

void driver_absent(const struct facts *facts, struct causes *causes)
{
    const struct load_fact *search = search_for_driver(facts);

    if (!search || is_compiling(facts) || loaded_library(facts, LIBRARY_DRIVER))
        return;
    /* The program asked for a name or a path that does not exist, but the driver does. */
    EACH (copy, facts->copies) {
        if (text_equal(copy->name, "libcuda.so.1") && !text_equal(copy->via, "nearby") &&
            !text_equal(search->name, copy->name))
            return;
    }

    /* With no driver a runtime says that it is too old, and the libraries that they could not start. Any other
     * complaint would have come with a driver too. */
    bool needs_driver = !*facts->call.name || failed_with(facts, cudaErrorInsufficientDriver) ||
                        failed_with(facts, CUDA_ERROR_NO_DEVICE) ||
                        text_matches(facts->call.name, "*Create,cublasInit");
    if (!needs_driver)
        return;

    struct cause *cause =
        add_cause(causes, "driver-absent", CERTAIN, "the NVIDIA driver's library, libcuda.so.1, was not found");
    if (search != &facts->load)
        add_evidence(cause, "loader", "%s", search->error);
    explain_absence(cause, facts);
}
