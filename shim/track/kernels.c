#include "track/kernels.h"

#include "base/arena.h"
#include "region/lookup.h"
#include "region/ring.h"
#include "track/history.h"
#include "track/ledger.h"
#include "track/objects.h"
#include "track/parameters.h"

#include <string.h>

/* CUDA_KERNEL_NODE_PARAMS. The first version ends before `kernel`. */
struct kernel_node {
    uint64_t function;
    uint32_t geometry[7];
    void *parameters[2];
    uint64_t kernel;
    uint64_t context;
};

enum {
    NODE_TYPE_KERNEL = 0
};

static void enter_module(uint64_t module, uint64_t image)
{
    struct entry *entry = ledger_enter(region, ENTRY_MODULE, module);

    if (entry)
        entry->module.image = image;
}

static void enter_kernel(uint64_t kernel, const char *name, uint64_t module, enum function named_by)
{
    struct entry *entry = ledger_enter(region, ENTRY_KERNEL, kernel);
    /* Templates make long names. A program with thousands of them gets shorter ones, rather than none. */
    const size_t longest = region->names_used < sizeof region->names / 4 ? KIB : LONGEST_NAME;

    if (!entry)
        return;
    if (name && strncmp(region->names + entry->kernel.name, name, longest) != 0) {
        region->kernel_generation += entry->kernel.name != 0;
        entry->kernel.name = region_keep_name(name, longest);
    }
    parameters_forget(kernel);
    entry->kernel.module = module;
    entry->kernel.named_by = named_by;
    entry->kernel.function = named_by == FUNCTION_cuLibraryGetKernel_0 ? 0 : kernel;
}

static void enter_alias(struct thread *thread, const struct call *call)
{
    const struct entry *named = ledger_find(region, ENTRY_KERNEL, operand(call, 1));
    struct entry *alias = ledger_enter(region, ENTRY_KERNEL, call->output);

    if (!alias)
        return;
    alias->kernel = named ? named->kernel : (__typeof__(alias->kernel)){0};
    parameters_forget(call->output);
    alias->kernel.named_by = call->function;
    alias->kernel.function = call->output;
    alias->kernel.alias_of = operand(call, 1);
    alias->kernel.generation = region->kernel_generation;
    ledger_remember(thread, alias);
}

void kernels_learn(struct thread *thread, struct call *call)
{
    enum role role = call->meaning.role;

    if (role == ROLE_REGISTERS_CODE) {
        enter_module(call->result[0], operand(call, 0));
    } else if (role == ROLE_REGISTERS_KERNEL) {
        region->registrations[region->registration_count++ % REGISTRATION_RING] =
            (struct registration){.host_function = operand(call, 1), .module = operand(call, 0)};
    } else {
        call->output = written_through(call, 0);
        if (role == ROLE_LOADS_CODE)
            enter_module(call->output, operand(call, 1));
        else if (role == ROLE_NAMES_KERNEL)
            enter_kernel(call->output, (const char *)operand(call, 1), operand(call, 2), call->function);
        else
            enter_alias(thread, call);
    }
}

struct graph_reader {
    int (*nodes)(uint64_t graph, uint64_t *nodes, size_t *count);
    int (*node_type)(uint64_t node, int *type);
    int (*kernel_node)(uint64_t node, struct kernel_node *parameters);
    int (*function_name)(const char **name, uint64_t function);
};

static bool open_reader(struct graph_reader *reader)
{
    const struct object *driver = object_of_library(LIBRARY_DRIVER);

    FIND_FUNCTION(reader->function_name, driver, "cuFuncGetName");
    return FIND_FUNCTION(reader->nodes, driver, "cuGraphGetNodes") &&
           FIND_FUNCTION(reader->node_type, driver, "cuGraphNodeGetType") &&
           (FIND_FUNCTION(reader->kernel_node, driver, "cuGraphKernelNodeGetParams_v2") ||
            FIND_FUNCTION(reader->kernel_node, driver, "cuGraphKernelNodeGetParams"));
}

/* The node may have a function that the driver made from a kernel, and that no call of the program's returned. */
static void name_function(const struct graph_reader *reader, uint64_t function)
{
    const char *name = NULL;

    if (!reader->function_name || reader->function_name(&name, function) != CUDA_SUCCESS)
        return;
    if (!region_lock())
        return;
    if (!*kernel_name(region, function))
        enter_kernel(function, name, 0, NO_FUNCTION);
    region_unlock();
}

static void add_node(struct graph *graph, const struct graph_reader *reader, uint64_t node)
{
    struct kernel_node parameters = {0};
    int type;

    if (reader->node_type(node, &type) != CUDA_SUCCESS || type != NODE_TYPE_KERNEL ||
        reader->kernel_node(node, &parameters) != CUDA_SUCCESS)
        return;

    uint64_t kernel = parameters.function ? parameters.function : parameters.kernel;
    for (int i = 0; i < graph->count; i++) {
        if (graph->kernels[i] == kernel)
            return;
    }
    graph->more = graph->count == MOST_GRAPH_KERNELS;
    if (graph->more)
        return;
    graph->kernels[graph->count++] = kernel;
    if (parameters.function)
        name_function(reader, kernel);
}

static bool has_kernel_named(const struct graph *graph, uint64_t kernel)
{
    const struct entry *wanted = ledger_find(region, ENTRY_KERNEL, kernel);

    for (int i = 0; wanted && i < graph->count; i++) {
        const struct entry *each = ledger_find(region, ENTRY_KERNEL, graph->kernels[i]);

        if (!each || !each->kernel.name ||
            strncmp(region->names + each->kernel.name, region->names + wanted->kernel.name, LONGEST_NAME - 1) == 0)
            return true;
    }
    return !wanted;
}

/* A destroyed graph's handle may be given to one that is built node by node, so the kernels must agree too. */
static void find_capture(struct graph *learnt, uint64_t graph)
{
    uint64_t count = region->captured_count;
    uint64_t first = count - ring_used(count, CAPTURED_RING);
    struct captured_launch each;

    for (uint64_t end = count; end > first; end--) {
        if (!ring_read(&each, &region->captured[(end - 1) % CAPTURED_RING], sizeof each, end))
            continue;
        if (!learnt->capture && each.graph == graph) {
            if (learnt->count > 0 && !learnt->more && !has_kernel_named(learnt, each.launch.kernel))
                return;
            learnt->capture = each.capture;
            learnt->captured_end = end;
            first = each.not_before > first ? each.not_before : first;
        }
        if (learnt->capture && each.capture == learnt->capture)
            learnt->captured_first = end - 1;
    }
}

void kernels_learn_graph(uint64_t executable, uint64_t graph)
{
    struct graph learnt = {.executable = executable};
    struct graph_reader reader;
    size_t room = 0;

    if (open_reader(&reader) && reader.nodes(graph, NULL, &room) == CUDA_SUCCESS && room > 0) {
        uint64_t *nodes = pages_map(room * sizeof *nodes);
        size_t count = room;

        if (!nodes || reader.nodes(graph, nodes, &count) != CUDA_SUCCESS)
            count = 0;
        for (size_t i = 0; i < count && i < room && !learnt.more; i++)
            add_node(&learnt, &reader, nodes[i]);
        pages_unmap(nodes, room * sizeof *nodes);
    }
    if (region_lock()) {
        uint64_t number = region->graph_count++;

        learnt.epoch = ++region->epoch;
        find_capture(&learnt, graph);
        ring_write(&region->graphs[number % GRAPH_RING], &learnt, sizeof learnt, number + 1);
        region_unlock();
    }
}
