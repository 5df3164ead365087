#include "capture/operands.h"

#include "base/text.h"
#include "capture/atlas.h"
#include "capture/calls.h"
#include "capture/devices.h"
#include "capture/stacks.h"
#include "checker/check.h"
#include "track/descriptors.h"
#include "track/handles.h"
#include "track/history.h"
#include "track/merge.h"
#include "track/work.h"

enum {
    MOST_SUSPECTS = 4
};

struct operands {
    int count;
    struct operand list[MOST_CHECKED_OPERANDS];
};

void request_of_call(struct request *request, const struct call *call, const struct matmul *matmul)
{
    request_from_words(request, call->function, call->words);
    request->architecture = 0;
    request->pointer_mode = UNKNOWN_POINTER_MODE;
    if (call->meaning.library == LIBRARY_CUBLAS) {
        if (region_lock()) {
            request->pointer_mode = handle_pointer_mode(call);
            region_unlock();
        }
    }
    if (call->meaning.library == LIBRARY_CUBLASLT && matmul)
        request->matmul = *matmul;
    else if (!descriptors_read(call, &request->matmul))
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

static void list_checked(struct operands *operands, const struct call *call, const struct matmul *matmul)
{
    struct request request;

    request_of_call(&request, call, matmul);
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

static void describe_range(cJSON *described, const struct range *range, uint64_t end, uint64_t address)
{
    json_add_text(described, "place",
                  range->place == PLACE_PINNED    ? "pinned"
                  : range->place == PLACE_MANAGED ? "managed"
                                                  : "device");
    /* Any GPU may have been given access to a mapping. */
    if (range->place >= 0 && !range->is_mapping)
        json_add_integer(described, "device", range->place);
    json_add_integer(described, "offset", (int64_t)(address - range->start));
    json_add_integer(described, "allocated", (int64_t)(end - range->start));
    json_add_text(described, "owner", range->owner);
}

/* Returns whether it is beyond doubt where it should be. The rules judge the others. */
static bool locate(cJSON *described, struct atlas *atlas, const struct operand *operand, uint64_t epoch, int device)
{
    const struct range *range = atlas_find(atlas, operand->address, epoch);
    uint64_t needed = operand->address + (uint64_t)operand->bytes;

    if (range && range_was_live(range, epoch)) {
        uint64_t end = atlas_end(atlas, range, epoch, needed);
        bool is_near = range->place < 0 || range->is_mapping || range->place == device || device == NO_DEVICE ||
                       region->reaches_peers[device];

        describe_range(described, range, end, operand->address);
        return needed <= end && is_near && (operand->side != SIDE_HOST || range->place < NO_DEVICE);
    }
    /* A full ledger may have missed its pinning. */
    if (operand->address && !region->incomplete && is_host_memory(atlas, operand->address)) {
        json_add_text(described, "place", "host");
        return operand->side != SIDE_DEVICE || device_reaches_host(device);
    }
    if (!range || !range->freed)
        return operand->address;
    json_add_text(described, "place", "freed");
    json_add_integer(described, "allocated", range->freed->bytes);
    json_add_text(described, "freed_by", api_name(range->freed->freed_by));
    json_add(described, "freed_at", describe_code_address(range->freed->freed_at));
    return false;
}

/* Returns whether all are in place. */
static bool add_operands(cJSON *list, struct atlas *atlas, const struct operands *operands, const struct call *call,
                         int device)
{
    static const char sides[][8] = {[SIDE_DEVICE] = "device", [SIDE_HOST] = "host", [SIDE_EITHER] = "either"};
    bool in_place = true;

    for (const struct operand *each = operands->list; each < operands->list + operands->count; each++) {
        if (each->bytes <= 0)
            continue;

        cJSON *described = json_append(list, cJSON_CreateObject());
        json_add_text(described, "name", each->name);
        json_add(described, "address", json_address(each->address));
        json_add_integer(described, "bytes", each->bytes);
        json_add_text(described, "side", sides[each->side]);
        if (each->use == USE_SCALAR)
            json_add(described, "is_scalar", cJSON_CreateTrue());
        in_place &= locate(described, atlas, each, call->epoch, device);
    }
    return in_place;
}

static bool is_refused_transfer(const struct call *call)
{
    return call_cuda_status(call) == CUDA_ERROR_INVALID_VALUE && is_transfer(call);
}

cJSON *describe_operands(const struct thread *thread, const struct call *call)
{
    struct operands operands = {0};

    if (check_knows(call->function))
        list_checked(&operands, call, NULL);
    else if (is_refused_transfer(call))
        list_transferred(&operands, call);
    else if (thread->inside_count > 0 && text_matches(api_name(call->function), "cublas?etVector*,cublas?etMatrix*") &&
             is_refused_transfer(&thread->inside[0]))
        list_transferred(&operands, &thread->inside[0]);
    if (operands.count == 0)
        return NULL;

    struct atlas atlas = atlas_make();
    cJSON *list = cJSON_CreateArray();
    add_operands(list, &atlas, &operands, call, NO_DEVICE);
    return list;
}

static void examine(cJSON *suspects, struct atlas *atlas, const struct pending_call *operation)
{
    struct operands operands;
    cJSON *suspect = cJSON_CreateObject();

    if (check_knows(operation->call.function))
        list_checked(&operands, &operation->call, &operation->matmul);
    else
        list_plain(&operands, &operation->call);
    if (add_operands(json_add(suspect, "operands", cJSON_CreateArray()), atlas, &operands, &operation->call,
                     operation->last_launch.device) ||
        cJSON_GetArraySize(suspects) == MOST_SUSPECTS) {
        cJSON_Delete(suspect);
        return;
    }
    json_add(suspect, "call", describe_call(cJSON_CreateObject(), &operation->call, operation->thread, false));
    json_add(suspect, "called_at", describe_code_address(operation->call.return_address));
    if (operation->last_launch.device != NO_DEVICE)
        json_add_integer(suspect, "device", operation->last_launch.device);
    json_append(suspects, suspect);
}

static bool is_unfinished_on(const struct pending_call *operation, int device)
{
    if (!operands_are_known(operation->call.function) ||
        (device != NO_DEVICE && operation->last_launch.device != device))
        return false;
    if (!region_lock())
        return false;

    bool finished = work_is_finished(&operation->last_launch);
    region_unlock();
    return !finished;
}

cJSON *describe_operations(int device)
{
    struct atlas atlas = atlas_make();
    cJSON *described = cJSON_CreateObject();
    cJSON *suspects = json_add(described, "suspects", cJSON_CreateArray());
    struct merge merge = merge_operations();
    int checked = 0;

    for (struct pending_call operation; merge_next(&merge, &operation);) {
        if (!is_unfinished_on(&operation, device))
            continue;
        examine(suspects, &atlas, &operation);
        checked++;
    }
    json_add_integer(described, "checked", checked);
    return described;
}
