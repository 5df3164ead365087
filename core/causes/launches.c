/* A launch asks for more than the GPU, or the kernel as it was built, can give. */
#include "causes/rules.h"

#include "base/text.h"
#include "causes/names.h"

#include <inttypes.h>

/* These have held for every GPU since sm_30. */
static const int64_t largest_grid[3] = {INT32_MAX, 65535, 65535};
static const int64_t largest_block[3] = {1024, 1024, 64};

enum {
    MOST_THREADS_IN_BLOCK = 1024,
    REGISTERS_IN_BLOCK = 65536
};

static struct cause *blame(const struct facts *facts, struct causes *causes, const char *summary)
{
    const struct launch_fact *launch = &facts->launch;
    struct cause *cause = add_cause(causes, "launch-config", CERTAIN, "%s", summary);

    if (*launch->kernel)
        add_evidence(cause, "kernel", "%s", kernel_for_people(launch->kernel));
    add_evidence(
        cause, "launch", "grid (%" PRId64 ", %" PRId64 ", %" PRId64 "), block (%" PRId64 ", %" PRId64 ", %" PRId64 ")",
        launch->grid[0], launch->grid[1], launch->grid[2], launch->block[0], launch->block[1], launch->block[2]);
    return cause;
}

static const char *advice_on_grid(const struct facts *facts, int axis)
{
    if (facts->call.cuda_status == NO_CUDA_STATUS || uses(facts, PYTORCH))
        return "If the kernel is a library's, a batch or another dimension is too large for it: do the work in pieces.";
    return axis == 0 ? "Have each block do more, in a loop. A negative number of blocks reads as this too."
                     : "Put the large dimension in x, which goes up to 2147483647, or have each block loop.";
}

static bool blame_extent(const struct facts *facts, struct causes *causes, int axis)
{
    const struct launch_fact *launch = &facts->launch;
    char letter = "xyz"[axis];

    if (launch->grid[axis] == 0 || launch->block[axis] == 0)
        add_fix(
            blame(facts, causes,
                  text_format("the launch's %s is empty: its %c is 0", launch->grid[axis] ? "block" : "grid", letter)),
            "Skip the launch when there is nothing to do, and round up when you divide work into blocks.");
    else if (launch->grid[axis] > largest_grid[axis])
        add_fix(blame(facts, causes,
                      text_format("the grid's %c is %" PRId64 ", and the limit is %" PRId64, letter, launch->grid[axis],
                                  largest_grid[axis])),
                "%s", advice_on_grid(facts, axis));
    else if (launch->block[axis] > largest_block[axis])
        add_fix(blame(facts, causes,
                      text_format("the block's %c is %" PRId64 ", and the limit is %" PRId64, letter,
                                  launch->block[axis], largest_block[axis])),
                "Use smaller blocks, and more of them. Check too that the grid and the block are not swapped.");
    return is_explained(causes);
}

static bool blame_threads(const struct facts *facts, struct causes *causes)
{
    const struct launch_fact *launch = &facts->launch;
    int64_t threads = launch->block[0] * launch->block[1] * launch->block[2];

    if (threads > MOST_THREADS_IN_BLOCK) {
        add_fix(blame(facts, causes,
                      text_format("the block has %" PRId64 " threads, and the limit is %d", threads,
                                  MOST_THREADS_IN_BLOCK)),
                "Use smaller blocks, and more of them: the limit is on x times y times z.");
    } else if (launch->most_threads > 0 && threads > launch->most_threads) {
        struct cause *cause =
            blame(facts, causes,
                  text_format("the block has %" PRId64 " threads, and this kernel's limit is %" PRId64, threads,
                              launch->most_threads));

        if (failed_with(facts, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) && launch->registers > 0) {
            add_evidence(cause, "needs", "%" PRId64 " registers for each thread, of the %d that a block has",
                         launch->registers, REGISTERS_IN_BLOCK);
            add_fix(cause,
                    "Use smaller blocks, or declare the kernel with __launch_bounds__(%" PRId64
                    "), so that it uses fewer registers.",
                    threads);
        } else {
            add_fix(cause, "Use smaller blocks, or raise the kernel's __launch_bounds__.");
        }
    }
    return is_explained(causes);
}

static void advise_on_shared_memory(struct cause *cause, const struct facts *facts, int64_t bytes)
{
    int64_t most = facts->gpu ? facts->gpu->shared_per_block : JSON_UNKNOWN;

    if (most > 0)
        add_evidence(cause, "gpu", "%s has %s (%" PRId64 " bytes) for a block", gpu_title(facts->gpu), text_bytes(most),
                     most);
    if (most > 0 && bytes > most)
        add_fix(cause,
                "Use smaller tiles or fewer stages: the kernel may have been tuned for a GPU with more shared memory.");
    else
        add_fix(cause,
                "Ask for it first: cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes)%s.",
                uses(facts, CUPY) ? ", or kernel.max_dynamic_shared_size_bytes in CuPy" : "");
}

static void blame_shared_memory(const struct facts *facts, struct causes *causes)
{
    const struct launch_fact *launch = &facts->launch;
    int64_t most = launch->most_shared_bytes != JSON_UNKNOWN ? launch->most_shared_bytes
                   : facts->gpu                              ? facts->gpu->shared_per_block
                                                             : JSON_UNKNOWN;

    if (most != JSON_UNKNOWN && launch->shared_bytes > most)
        advise_on_shared_memory(
            blame(facts, causes,
                  text_format("the launch asks for %s of shared memory, and this kernel's limit is %s",
                              text_bytes(launch->shared_bytes), text_bytes(most))),
            facts, launch->shared_bytes + (launch->static_shared_bytes > 0 ? launch->static_shared_bytes : 0));
}

static void blame_attribute(const struct facts *facts, struct causes *causes)
{
    const struct call_fact *call = failed_with(facts, CUDA_ERROR_INVALID_VALUE);

    if (!call || !text_matches(call->name, "cu*FuncSetAttribute,cuKernelSetAttribute") || !facts->gpu ||
        facts->gpu->shared_per_block <= 0)
        return;

    const char *attribute = json_get_text(call->args, json_get(call->args, "attr") ? "attr" : "attrib");
    int64_t bytes = json_get_integer(call->args, json_get(call->args, "val") ? "val" : "value");
    if (text_matches(attribute, "*MaxDynamicSharedMemorySize,*MAX_DYNAMIC_SHARED_SIZE_BYTES") &&
        bytes > facts->gpu->shared_per_block)
        advise_on_shared_memory(add_cause(causes, "launch-config", CERTAIN,
                                          "a kernel asks for %s of shared memory, and the GPU's limit is %s",
                                          text_bytes(bytes), text_bytes(facts->gpu->shared_per_block)),
                                facts, bytes);
}

void launch_config(const struct facts *facts, struct causes *causes)
{
    if (!facts->launch.failed) {
        blame_attribute(facts, causes);
        return;
    }
    if (!failed_with_one_of(facts, status_refuses_launch) || blame_extent(facts, causes, 0) ||
        blame_extent(facts, causes, 1) || blame_extent(facts, causes, 2) || blame_threads(facts, causes))
        return;
    if (failed_with(facts, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE))
        add_fix(blame(facts, causes, "a cooperative launch has more blocks than the GPU can run at once"),
                "Launch at most what cudaOccupancyMaxActiveBlocksPerMultiprocessor gives, times the number of "
                "multiprocessors.");
    else
        blame_shared_memory(facts, causes);
}
