/* A call's operands, each looked up in the ledger. */
#include "region/describe.h"

#include "base/text.h"
#include "checker/check.h"
#include "checker/plan.h"
#include "region/calls.h"
#include "region/lookup.h"
#include "region/memory_map.h"
#include "region/merge.h"

enum {
    MOST_SUSPECTS = 4
};

struct operands {
    int count;
    struct operand list[MOST_CHECKED_OPERANDS];
};

void request_of_call(struct request *request, const struct region_reader *reader, const struct call *call,
                     const struct plan *plan, const struct matmul *matmul)
{
    request_from_words(request, call->function, plan, call->words);
    request->architecture = 0;
    request->pointer_mode = UNKNOWN_POINTER_MODE;
    if (call->meaning.library == LIBRARY_CUBLAS) {
        if (reader_lock(reader)) {
            request->pointer_mode = handle_pointer_mode(reader->region, call);
            reader_unlock(reader);
        }
    }
    if (call->meaning.library == LIBRARY_CUBLASLT && matmul)
        request->matmul = *matmul;
    else if (!reader->live || !reader->live->read_descriptors(call, &request->matmul))
        request->matmul = (struct matmul){0};
}

/* Of the other libraries' operands we know only that they begin on the device. */
static const char *plain_operands(enum function function)
{
    if (text_matches(api_name(function), "cufftExec*"))
        return "idata,odata";
    if (text_matches(api_name(function), "curandGenerate*"))
        return "outputPtr";
    return text_matches(api_name(function), "ncclAllReduce,ncclAllGather,ncclReduceScatter") ? "sendbuff,recvbuff"
                                                                                             : NULL;
}

bool operands_are_known(enum function function)
{
    return check_knows(function) || plain_operands(function);
}

static void list_plain(struct operands *operands, const struct call *call)
{
    struct signature signature;

    api_signature(call->function, &signature);
    operands->count = 0;
    for (const struct parameter *each = signature.parameters; each < signature.parameters + signature.count; each++) {
        if (text_matches(each->name, plain_operands(call->function)))
            operands->list[operands->count++] = (struct operand){
                .name = each->name, .address = call->words[each->word], .bytes = 1, .side = SIDE_DEVICE};
    }
}

static void list_checked(struct operands *operands, const struct region_reader *reader, const struct call *call,
                         const struct matmul *matmul)
{
    struct request request;
    struct plan plan;

    request_of_call(&request, reader, call, plan_resolve(&plan, call->function) ? &plan : NULL, matmul);
    operands->count = check_operands(&request, operands->list);
}

static enum side side_of_transfer(const char *name, int direction)
{
    bool from_device = direction == cudaMemcpyDeviceToHost || direction == cudaMemcpyDeviceToDevice;
    bool to_device = direction == cudaMemcpyHostToDevice || direction == cudaMemcpyDeviceToDevice;

    if (text_matches(name, "*Device,devPtr,dptr") || (text_equal(name, "src") && from_device) ||
        (text_equal(name, "dst") && to_device))
        return SIDE_DEVICE;
    return SIDE_EITHER;
}

static void list_transferred(struct operands *operands, const struct call *call)
{
    struct signature signature;

    api_signature(call->function, &signature);

    const struct parameter *size = api_parameter(&signature, "count,ByteCount,N");
    const struct parameter *kind = api_parameter(&signature, "kind");
    uint64_t bytes = size ? call->words[size->word] : 1;
    for (const struct parameter *each = signature.parameters; each < signature.parameters + signature.count; each++) {
        if (text_matches(each->name, "dst*,src*,devPtr,dptr"))
            operands->list[operands->count++] = (struct operand){
                .name = each->name,
                .address = call->words[each->word],
                .bytes = bytes > INT64_MAX ? INT64_MAX : (int64_t)bytes,
                .side = side_of_transfer(each->name, kind ? (int)call->words[kind->word] : cudaMemcpyDefault),
            };
    }
}

static bool is_transfer(const struct call *call)
{
    return text_matches(
        api_name(call->function),
        "cudaMemcpy,cudaMemcpyAsync,cudaMemset,cudaMemsetAsync,cudaFree,cudaFreeAsync,cuMemcpy,cuMemcpyAsync,"
        "cuMemcpyHtoD*_v2,cuMemcpyDtoH*_v2,cuMemcpyDtoD*_v2,cuMemsetD8_v2,cuMemsetD8Async,cuMemFree_v2");
}

static void describe_range(struct operand_info *described, const struct range *range, uint64_t end)
{
    described->place = range->place == PLACE_PINNED    ? OPERAND_PLACE_PINNED
                       : range->place == PLACE_MANAGED ? OPERAND_PLACE_MANAGED
                                                       : OPERAND_PLACE_DEVICE;
    /* Any GPU may have been given access to a mapping. */
    if (range->place >= 0 && !range->is_mapping)
        described->device = range->place;
    described->offset = (int64_t)(described->address - range->start);
    described->allocated = (int64_t)(end - range->start);
    described->owner = range->owner;
}

/* Returns whether it is certainly where it should be. The rules judge the others. */
static bool locate(struct operand_info *described, struct memory_map *map, const struct operand *operand,
                   uint64_t epoch, int device)
{
    const struct region *region = map->reader->region;
    const struct range *range = memory_map_find(map, operand->address, epoch);
    uint64_t needed = operand->address + (uint64_t)operand->bytes;

    if (range && range_was_live(range, epoch)) {
        uint64_t end = memory_map_end(map, range, epoch, needed);
        bool is_near = range->place < 0 || range->is_mapping || range->place == device || device == NO_DEVICE ||
                       region->reaches_peers[device];

        describe_range(described, range, end);
        return needed <= end && is_near && (operand->side != SIDE_HOST || range->place < NO_DEVICE);
    }
    /* Any mapping, ours too, may have taken a freed range since. But malloc never returns the very start of one. */
    bool was_allocation = range && range->freed && range->start == operand->address;
    /* A full ledger may have missed its pinning. */
    if (operand->address && !was_allocation && !region->incomplete && is_host_memory(map, operand->address)) {
        described->place = OPERAND_PLACE_HOST;
        return operand->side != SIDE_DEVICE || map->reader->live->device_reaches_host(device);
    }
    if (!range || !range->freed)
        return operand->address;
    described->place = OPERAND_PLACE_FREED;
    described->allocated = range->freed->bytes;
    described->freed_by = api_name(range->freed->freed_by);
    describe_code_address(&described->freed_at, map->reader, range->freed->freed_at);
    return false;
}

bool describe_pointer(struct operand_info *described, struct memory_map *map, uint64_t address,
                      const struct launch *launch)
{
    operand_info_init(described)->address = address;
    described->side = OPERAND_SIDE_DEVICE;

    const struct range *range = memory_map_find(map, address, launch->epoch);
    bool is_in_reach = locate(described, map, &(struct operand){.address = address, .bytes = 1, .side = SIDE_DEVICE},
                              launch->epoch, launch->device);
    /* It was the GPU's and is now the host's, and nothing says which it was at the launch. */
    if (described->place == OPERAND_PLACE_HOST && range && range->freed) {
        described->place = OPERAND_PLACE_UNKNOWN;
        return true;
    }
    return is_in_reach;
}

/* Returns whether all are in place. */
static bool add_operands(struct operand_info_list *list, struct memory_map *map, const struct operands *operands,
                         const struct call *call, int device)
{
    static const enum operand_side sides[] = {
        [SIDE_DEVICE] = OPERAND_SIDE_DEVICE, [SIDE_HOST] = OPERAND_SIDE_HOST, [SIDE_EITHER] = OPERAND_SIDE_EITHER};
    bool in_place = true;

    list->present = true;
    for (const struct operand *each = operands->list; each < operands->list + operands->count; each++) {
        if (each->bytes <= 0)
            continue;

        struct operand_info *described = APPEND(operand_info, *list);
        described->name = each->name;
        described->address = each->address;
        described->bytes = each->bytes;
        described->side = sides[each->side];
        described->is_scalar = each->use == USE_SCALAR;
        in_place &= locate(described, map, each, call->epoch, device);
    }
    return in_place;
}

static bool is_refused_transfer(const struct call *call)
{
    return call_cuda_status(call) == CUDA_ERROR_INVALID_VALUE && is_transfer(call);
}

void describe_operands(struct operand_info_list *list, const struct region_reader *reader, const struct thread *thread,
                       const struct call *call)
{
    struct operands operands = {0};

    if (check_knows(call->function))
        list_checked(&operands, reader, call, NULL);
    else if (is_refused_transfer(call))
        list_transferred(&operands, call);
    else if (thread->inside_count > 0 && text_matches(api_name(call->function), "cublas?etVector*,cublas?etMatrix*") &&
             is_refused_transfer(&thread->inside[0]))
        list_transferred(&operands, &thread->inside[0]);
    if (operands.count == 0)
        return;

    struct memory_map map = memory_map_make(reader);
    add_operands(list, &map, &operands, call, NO_DEVICE);
}

/* Thousands may be examined, so `scratch` serves again until a suspect takes it. */
static void examine(struct suspect_operation_list *suspects, struct memory_map *map,
                    const struct pending_call *operation, struct operand_info_list *scratch)
{
    struct operands operands;

    if (check_knows(operation->call.function))
        list_checked(&operands, map->reader, &operation->call, &operation->matmul);
    else
        list_plain(&operands, &operation->call);
    scratch->count = 0;
    if (add_operands(scratch, map, &operands, &operation->call, operation->last_launch.device))
        return;

    struct suspect_operation *suspect = APPEND(suspect_operation, *suspects);
    suspect->operands = *scratch;
    *scratch = (struct operand_info_list){0};
    describe_call(&suspect->call, map->reader, &operation->call, operation->thread, false);
    describe_code_address(&suspect->called_at, map->reader, operation->call.return_address);
    suspect->device = operation->last_launch.device;
}

static bool is_unfinished_on(const struct region_reader *reader, const struct pending_call *operation, int device)
{
    if (!operands_are_known(operation->call.function) ||
        (device != NO_DEVICE && operation->last_launch.device != device))
        return false;
    if (!reader_lock(reader))
        return false;

    bool finished = launch_is_finished(reader->region, &operation->last_launch);
    reader_unlock(reader);
    return !finished;
}

void describe_operations(struct unfinished_operations *operations, const struct region_reader *reader, int device)
{
    struct memory_map map = memory_map_make(reader);
    struct merge merge = merge_operations(reader->region);
    struct operand_info_list scratch = {0};

    unfinished_operations_init(operations)->checked = 0;
    for (struct pending_call operation; merge_next(&merge, &operation);) {
        if (!is_unfinished_on(reader, &operation, device))
            continue;
        if (operations->suspects.count < MOST_SUSPECTS)
            examine(&operations->suspects, &map, &operation, &scratch);
        operations->checked++;
    }
}
