#include "causes/common/faults.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

enum {
    KERNELS_SHOWN = 6,
    LINE_WIDTH = 100
};

static bool is_library_call(const char *function)
{
    return text_matches(function, "cublas*,cusolver*,cudnn*,cusparse*,cufft*,curand*,nccl*");
}

static const char *graph_title(const struct launched_kernel *graph)
{
    const char *names = "";
    int left = graph->kernels.count;

    EACH (kernel, graph->kernels) {
        const char *name = kernel_for_people(*kernel);

        if (*names && strlen(names) + strlen(name) > LINE_WIDTH)
            break;
        names = text_join(names, ", ", name);
        left--;
    }
    return text_format("a graph%s%s%s", *names ? " of " : "", names,
                       left ? text_format(" and %s%d more", graph->more ? "at least " : "", left) : "");
}

static const char *origin_of(const struct launched_kernel *kernel)
{
    const char *place = launch_place(&kernel->launched_at);

    if (is_library_call(function_for_people(kernel->launched_by)))
        return text_format(", from %s%s%s", function_for_people(kernel->launched_by), *place ? " at " : "", place);
    return *place ? text_format(", from %s", place) : "";
}

/* Numbers the kernels that differ only in what a line has no room for, or in their parameters. */
static const char *name_among_kernels(const struct snapshot *snapshot, const struct launched_kernel *kernel)
{
    const char *name = kernel_for_people(kernel->name);
    const struct launched_kernel *kernels = snapshot->kernels.launched.items;
    int variants = 0;
    int own = 0;

    for (int i = 0; i < snapshot->kernels.launched.count && i < KERNELS_SHOWN; i++) {
        int first = 0;

        while (!text_equal(kernels[first].name, kernels[i].name))
            first++;
        variants += first == i && text_equal(kernel_for_people(kernels[i].name), name);
        if (!own && text_equal(kernels[i].name, kernel->name))
            own = variants;
    }
    return variants > 1 ? text_format("%s (variant %d)", name, own) : name;
}

static const char *kernel_title(const struct snapshot *snapshot, const struct launched_kernel *kernel)
{
    return text_format("%s%s%s", kernel->is_graph ? graph_title(kernel) : name_among_kernels(snapshot, kernel),
                       kernel->launches > 1 ? text_format(" (%" PRId64 " launches)", kernel->launches) : "",
                       origin_of(kernel));
}

static void list_kernels_since_sync(struct diagnosis *diagnosis, const struct snapshot *snapshot)
{
    if (snapshot->kernels.launched.count == 0) {
        add_evidence(diagnosis, "kernels", "cudiag saw no launch since the last good synchronisation");
        return;
    }
    add_evidence(diagnosis, "kernels", "launched since the last good synchronisation, the latest first:");
    for (int i = 0; i < snapshot->kernels.launched.count && i < KERNELS_SHOWN; i++)
        add_evidence(diagnosis, "", "  %s", kernel_title(snapshot, &snapshot->kernels.launched.items[i]));
    if (snapshot->kernels.launched.count > KERNELS_SHOWN)
        add_evidence(diagnosis, "", "  and %d more, in the log", snapshot->kernels.launched.count - KERNELS_SHOWN);
    else if (snapshot->kernels.more)
        add_evidence(diagnosis, "", "  and earlier ones, which were not kept");
}

/* A library's call launches kernels of its own, so a fault in the middle of it may be that of one of those. */
static bool may_have_launched_it(const struct snapshot *snapshot)
{
    EACH (kernel, snapshot->kernels.launched) {
        if (text_equal(function_for_people(kernel->launched_by), failed_function(snapshot)) &&
            is_library_call(function_for_people(kernel->launched_by)))
            return true;
    }
    return false;
}

/* When each launch waits for its kernel, the launch that fails is the one that faulted. */
static bool is_blocking_launch(const struct snapshot *snapshot, const struct call_record *inner)
{
    return launches_block(snapshot) && text_matches(call_name(inner), "cuLaunch*Kernel*,cuGraphLaunch");
}

/* MPS reports one client's fault to all on that GPU, and does not say whose it was. */
static bool may_be_another_clients(const struct snapshot *snapshot)
{
    const struct gpu_info *gpu = gpu_in_use(snapshot);

    return gpu && may_be_under_mps(gpu) && !*snapshot->kernels.assertion && !*snapshot->faulting_kernel.kernel;
}

void advise_on_other_clients(struct diagnosis *diagnosis, const struct snapshot *snapshot)
{
    if (may_be_another_clients(snapshot))
        add_fix(diagnosis,
                "First learn whose it was: read the MPS server's log, or run without MPS. If it was this one's:");
}

const char *fault_headline(const struct snapshot *snapshot, const struct call_record *inner, const char *event)
{
    const char *call = failed_function(snapshot);

    if (may_be_another_clients(snapshot))
        return text_format("a kernel of this process or of another MPS client %s; %s noticed it", event, call);
    if (is_blocking_launch(snapshot, inner))
        return text_format("the kernel that was launched here %s", event);
    if (may_have_launched_it(snapshot) && !*snapshot->kernels.assertion)
        return text_format("an earlier kernel %s; this %s is where it came to light", event, call);
    return text_format("an earlier kernel %s; %s only noticed it", event, call);
}

/* The ledger cuts long names short. */
static void name_faulting_kernel(struct diagnosis *diagnosis, const struct snapshot *snapshot)
{
    const char *origin = "";

    EACH (kernel, snapshot->kernels.launched) {
        if (!*origin && *kernel->name && starts_with(snapshot->faulting_kernel.kernel, kernel->name))
            origin = origin_of(kernel);
    }
    add_evidence(diagnosis, "kernel", "%s%s", kernel_for_people(snapshot->faulting_kernel.kernel), origin);
    if (*snapshot->faulting_kernel.function)
        add_evidence(diagnosis, "", "in %s", kernel_for_people(snapshot->faulting_kernel.function));
    if (*snapshot->faulting_kernel.block)
        add_evidence(diagnosis, "", "block %s%s%s", snapshot->faulting_kernel.block,
                     *snapshot->faulting_kernel.thread ? ", thread " : "", snapshot->faulting_kernel.thread);
}

void list_suspect_kernels(struct diagnosis *diagnosis, const struct snapshot *snapshot, const struct call_record *inner)
{
    if (*snapshot->faulting_kernel.kernel)
        name_faulting_kernel(diagnosis, snapshot);
    else if (!is_blocking_launch(snapshot, inner))
        list_kernels_since_sync(diagnosis, snapshot);
    else if (*inner->kernel)
        add_evidence(diagnosis, "kernel", "%s", kernel_for_people(inner->kernel));
}
