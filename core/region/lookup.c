#include "region/lookup.h"

#include "region/calls.h"
#include "region/ledger.h"
#include "region/ring.h"

const char *kernel_name(const struct region *region, uint64_t kernel)
{
    const struct entry *entry = ledger_find(region, ENTRY_KERNEL, kernel);

    return region->names + (entry ? entry->kernel.name : 0);
}

uint64_t kernel_function(const struct region *region, uint64_t kernel)
{
    const struct entry *entry = ledger_find(region, ENTRY_KERNEL, kernel);

    return entry ? entry->kernel.function : 0;
}

/* The latest counts, since another library may have been loaded at the same address. */
static uint64_t registered_module(const struct region *region, uint64_t host_function)
{
    const uint64_t count = region->registration_count;

    for (size_t back = 1; back <= ring_used(count, REGISTRATION_RING); back++) {
        const struct registration *registration = &region->registrations[(count - back) % REGISTRATION_RING];

        if (registration->host_function == host_function)
            return registration->module;
    }
    return 0;
}

uint64_t kernel_image(const struct region *region, uint64_t module_or_kernel)
{
    const struct entry *kernel = ledger_find(region, ENTRY_KERNEL, module_or_kernel);
    const struct entry *module = ledger_find(region, ENTRY_MODULE, module_or_kernel);

    if (!module)
        module = ledger_find(region, ENTRY_MODULE,
                             kernel ? kernel->kernel.module : registered_module(region, module_or_kernel));
    return module ? module->module.image : 0;
}

const struct graph *kernels_of_graph(const struct region *region, uint64_t executable)
{
    for (uint32_t back = 1; back <= region->graph_count && back <= GRAPH_RING; back++) {
        const struct graph *graph = &region->graphs[(region->graph_count - back) % GRAPH_RING];

        if (graph->executable == executable)
            return graph;
    }
    return NULL;
}

const struct entry *handle_of(const struct region *region, const struct call *call)
{
    uint64_t value;

    return handle_given_to(call, &value) ? ledger_find(region, ENTRY_HANDLE, handle_key(call, value)) : NULL;
}

int handle_pointer_mode(const struct region *region, const struct call *call)
{
    const struct entry *entry = call->meaning.library == LIBRARY_CUBLAS ? handle_of(region, call) : NULL;

    return entry && entry->handle.pointer_mode_epoch <= call->epoch ? entry->handle.pointer_mode : UNKNOWN_POINTER_MODE;
}

bool launch_is_finished(const struct region *region, const struct launch *launch)
{
    const struct entry *stream = ledger_find(region, ENTRY_STREAM, launch->stream);

    return (launch->device >= 0 && launch->epoch < region->synchronised_epoch[launch->device]) ||
           (stream && launch->epoch < stream->stream.synchronised_epoch);
}

bool driver_log_read(const struct region *region, uint64_t number, struct driver_message *message)
{
    return ring_read(message, &region->driver_messages[number % DRIVER_LOG_RING], sizeof *message, number + 1);
}

bool thread_progressed_since(const struct thread *thread, uint64_t epoch, int device)
{
    for (int each = 0; each < MOST_DEVICES; each++) {
        if ((device == NO_DEVICE || device == each) && thread->progress_epoch[each] >= epoch)
            return true;
    }
    return false;
}
