/* The machine is at fault, and only its administrator can mend it. */
#include "causes/rules.h"

#include "base/text.h"

#include <inttypes.h>

static void advise_on_hardware(struct cause *cause, const struct facts *facts)
{
    if (facts->gpu && facts->gpu->ecc_errors > 0)
        add_evidence(cause, "ecc", "%s has had %" PRId64 " uncorrected errors since the driver was loaded",
                     gpu_label(facts->gpu), facts->gpu->ecc_errors);
    if (facts->gpu && *facts->gpu->uuid)
        add_evidence(cause, "gpu", "%s", facts->gpu->uuid);
    if (variable_in(facts, "SLURM_JOB_ID"))
        add_fix(cause, "Run it on another node: sbatch --exclude=%s.",
                variable_in(facts, "SLURMD_NODENAME") ? variable_in(facts, "SLURMD_NODENAME") : "NODE");
    else
        add_fix(cause, "Run it on another GPU or machine.");
    add_fix(cause, "Tell the administrator, who will find it in nvidia-smi -q and among the Xid lines of dmesg.");
}

void hardware_fault(const struct facts *facts, struct causes *causes)
{
    const struct call_fact *inner = failed_with_one_of(facts, status_means_bad_hardware);

    if (!inner)
        return;
    advise_on_hardware(add_cause(causes, "hardware-fault", CERTAIN,
                                 "%s had an error in its %s that it could not correct",
                                 facts->gpu ? gpu_title(facts->gpu) : "the GPU",
                                 inner->cuda_status == CUDA_ERROR_ECC_UNCORRECTABLE ? "memory" : "NVLink"),
                       facts);
}

/* These statuses say nothing of their cause. */
static bool is_inscrutable(int status)
{
    return status == CUDA_ERROR_UNKNOWN || status == CUDA_ERROR_DEVICE_UNAVAILABLE || status == CUDA_ERROR_NO_DEVICE;
}

/* Another GPU of the node may be the lost one, and a count of errors may be weeks old. */
void failing_hardware(const struct facts *facts, struct causes *causes)
{
    if (!failed_with_one_of(facts, is_inscrutable))
        return;
    if (facts->driver.lost_gpus > 0)
        advise_on_hardware(add_cause(causes, "hardware-fault", LIKELY,
                                     "%s probably failed because a GPU of this machine has fallen off the bus",
                                     facts->call.name),
                           facts);
    else if (facts->gpu && facts->gpu->ecc_errors > 0)
        advise_on_hardware(add_cause(causes, "hardware-fault", POSSIBLE,
                                     "%s possibly failed because of errors in the memory of %s", facts->call.name,
                                     gpu_title(facts->gpu)),
                           facts);
}

void fabric_manager(const struct facts *facts, struct causes *causes)
{
    if (!failed_with(facts, CUDA_ERROR_SYSTEM_NOT_READY))
        return;

    struct cause *cause =
        add_cause(causes, "fabric-manager", CERTAIN,
                  "this machine's NVSwitch fabric has not been set up, and CUDA can't start without it");
    if (*facts->driver.version)
        add_evidence(cause, "driver", "%s", facts->driver.version);
    add_fix(cause,
            "Ask the administrator to start nvidia-fabricmanager, of exactly the driver's version, on the host.");
    add_fix(cause, "systemctl status nvidia-fabricmanager shows why it is not running. Just after a boot, try again.");
}

static bool is_failure_to_start(const struct facts *facts)
{
    const struct call_fact *first = innermost_failure(facts);

    return text_matches(first->name, "cuInit,*GetDeviceCount") &&
           (first->cuda_status == CUDA_ERROR_UNKNOWN || first->cuda_status == CUDA_ERROR_NO_DEVICE ||
            first->cuda_status == CUDA_ERROR_OPERATING_SYSTEM);
}

static void advise_on_device_file(struct cause *cause, const struct facts *facts, const struct trouble_fact *file)
{
    if (!text_equal(file->trouble, "missing"))
        add_fix(cause, "ls -l %s shows who may use it. Join that group, or ask the scheduler for a GPU.", file->path);
    else if (*facts->driver.container)
        add_fix(cause,
                "Start the container with the GPU's devices (%s), after running nvidia-modprobe -u -c=0 on the host.",
                text_equal(facts->driver.container, "apptainer") ? "--nv" : "--gpus all");
    else if (file == &facts->files.uvm_device)
        add_fix(cause, "As root, load nvidia_uvm and make its file: nvidia-modprobe -u -c=0.");
    else
        add_fix(cause, "As root, load the driver: modprobe nvidia. If that fails after a kernel upgrade, install the "
                       "driver again.");
}

void driver_state(const struct facts *facts, struct causes *causes)
{
    const struct trouble_fact *file =
        *facts->files.control_device.trouble ? &facts->files.control_device : &facts->files.uvm_device;
    bool has_gpu = facts->driver.pci_gpus > 0 || facts->driver.kernel_module || facts->gpus.count > 0;
    bool is_unknown = failed_with(facts, CUDA_ERROR_UNKNOWN);

    if (!is_failure_to_start(facts) || facts->driver.lost_gpus > 0)
        return;
    /* The driver makes the second file itself once it has found a GPU, so its absence does not explain finding none. */
    if (*file->trouble && has_gpu && (is_unknown || file == &facts->files.control_device)) {
        advise_on_device_file(add_cause(causes, "driver-state", CERTAIN, "the driver can't start, because %s %s",
                                        file->path,
                                        text_equal(file->trouble, "missing") ? "is missing" : "may not be opened"),
                              facts, file);
    } else if (is_unknown) {
        struct cause *cause = add_cause(causes, "driver-state", LIKELY,
                                        "the driver can't start, probably because its kernel module is in a bad state");

        add_fix(cause,
                "As root, reload it: rmmod nvidia_uvm && modprobe nvidia_uvm. That is often needed after a suspend.");
        add_fix(cause, "If it is in use, or that does not help, reboot, and look for Xid lines in dmesg.");
    }
}
