#include "capture/particulars.h"

#include "base/text.h"
#include "capture/operands.h"
#include "cuda/statuses.h"
#include "host/images.h"
#include "track/error_text.h"
#include "track/handles.h"
#include "track/history.h"
#include "track/kernels.h"
#include "track/ledger.h"
#include "track/objects.h"

enum {
    WORDS_KEPT = 1500
};

static void add_function(cJSON *object, const char *name, enum function function)
{
    json_add_text(object, name, function == NO_FUNCTION ? NULL : api_name(function));
}

static void add_handle(cJSON *facts, const struct call *call)
{
    const struct entry *entry = handle_of(call);
    uint64_t value;

    if (!handle_given_to(call, &value))
        return;

    cJSON *handle = json_add(facts, "handle", cJSON_CreateObject());
    json_add(handle, "value", json_address(value));
    if (!entry)
        return;
    add_function(handle, "created_by", entry->handle.created_by);
    add_function(handle, "destroyed_by", entry->handle.destroyed_by);
    json_add_if_known(handle, "device", entry->handle.device);
    if (call->meaning.library == LIBRARY_CUBLAS)
        json_add_text(handle, "pointer_mode", api_value_name(ENUM_cublasPointerMode, entry->handle.pointer_mode));
    json_add(handle, "stream", json_address(entry->handle.stream));
}

static uint64_t argument(const struct call *call, const char *names)
{
    struct signature signature;

    api_signature(call->function, &signature);

    const struct parameter *parameter = api_parameter(&signature, names);
    return parameter && parameter->word < (int)COUNT(call->words) ? call->words[parameter->word] : 0;
}

static void add_stream(cJSON *facts, const struct call *call, const struct failed_launch *launch)
{
    const struct entry *handle = handle_of(call);
    uint64_t value = argument(call, "stream,hStream,streamId");

    if (!value)
        value = launch && launch->is_measured ? launch->geometry.stream : handle ? handle->handle.stream : 0;

    const struct entry *entry = ledger_find(ENTRY_STREAM, value);
    if (!entry || (!entry->stream.created_by && !entry->stream.destroyed_by))
        return;

    cJSON *stream = json_add(facts, "stream", cJSON_CreateObject());
    json_add(stream, "value", json_address(value));
    add_function(stream, "created_by", entry->stream.created_by);
    add_function(stream, "destroyed_by", entry->stream.destroyed_by);
    json_add_if_known(stream, "device", entry->stream.created_by ? entry->stream.device : NO_DEVICE);
}

/* The driver has two kinds of name for a kernel, and a question for each. */
static void add_kernel_limits(cJSON *launch, uint64_t kernel, enum function named_by, int device)
{
    static const struct {
        char name[24];
        int attribute;
    } wanted[] = {
        {"most_threads", CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
        {"registers", CU_FUNC_ATTRIBUTE_NUM_REGS},
        {"static_shared_bytes", CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES},
        {"most_shared_bytes", CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES},
    };
    bool of_library = text_equal(api_name(named_by), "cuLibraryGetKernel");
    int (*ask)(int *value, int attribute, uint64_t kernel, int device);
    int value;

    if (named_by == NO_FUNCTION || api_library(named_by) != LIBRARY_DRIVER ||
        !FIND_FUNCTION(ask, object_of_library(LIBRARY_DRIVER),
                       of_library ? "cuKernelGetAttribute" : "cuFuncGetAttribute"))
        return;
    for (size_t i = 0; i < COUNT(wanted) && ask(&value, wanted[i].attribute, kernel, device) == CUDA_SUCCESS; i++)
        json_add_integer(launch, wanted[i].name, value);
}

static cJSON *describe_triple(const uint32_t triple[3])
{
    cJSON *list = cJSON_CreateArray();

    for (int axis = 0; axis < 3; axis++)
        json_append(list, json_integer(triple[axis]));
    return list;
}

static void add_launch(cJSON *facts, const struct thread *thread, const struct call *call)
{
    const struct failed_launch *failed = &thread->failed_launch;
    cJSON *launch = json_add(facts, "launch", cJSON_CreateObject());
    enum function named_by = NO_FUNCTION;

    if (region_lock()) {
        const struct entry *kernel = ledger_find(ENTRY_KERNEL, failed->kernel);

        named_by = kernel ? kernel->kernel.named_by : NO_FUNCTION;
        json_add_text(launch, "kernel", kernel_name(failed->kernel));
        region_unlock();
    }
    json_add(launch, "grid", describe_triple(failed->geometry.grid));
    json_add(launch, "block", describe_triple(failed->geometry.block));
    json_add_integer(launch, "shared_bytes", failed->geometry.shared_bytes);
    /* After any other status the kernel may be one that is not loaded, or no longer. */
    if (failed_with_any(thread, call, status_refuses_launch))
        add_kernel_limits(launch, failed->kernel, named_by, thread->device);
}

static uint64_t image_used_by(const struct call *call)
{
    if (!status_is_about_code(call_cuda_status(call)))
        return 0;
    if (call->meaning.role == ROLE_LOADS_CODE)
        return operand(call, 1);
    if (!region_lock())
        return 0;

    uint64_t image =
        kernel_image(call->meaning.role == ROLE_NAMES_KERNEL ? operand(call, 2)
                                                             : argument(call, "library,hmod,kernel,f,func,hfunc"));
    region_unlock();
    return image;
}

static void add_image(cJSON *facts, const struct thread *thread, const struct call *call)
{
    uint64_t image = 0;

    for (int i = 0; !image && i <= thread->inside_count; i++)
        image = image_used_by(i < thread->inside_count ? &thread->inside[i] : call);

    struct image_info described = {0};
    if (image)
        describe_image(&described, image, object_at(image) ? object_at(image)->path : "");
    if (described.present)
        json_add(facts, "image", cJSON_Parse(image_info_to_text(&described)));
}

static void add_words(cJSON *facts, const struct thread *thread, const struct call *call)
{
    uint64_t count = region->driver_message_count;
    cJSON *lines = json_add(facts, "driver_log", cJSON_CreateArray());

    for (uint64_t i = count - ring_used(count, DRIVER_LOG_RING); i < count; i++) {
        struct driver_message message;

        if (words_read_driver_log(i, &message) && message.thread == thread->id && message.inside_call == call->sequence)
            json_append(lines, json_text(text_format("%.*s", LONGEST_NAME - 1, message.text)));
    }
    if (call->state == CALL_RETURNED)
        json_add_text(facts, "words", text_format("%.*s", WORDS_KEPT, words_about(thread, call)));
}

void describe_particulars(cJSON *facts, const struct thread *thread, const struct call *call, bool thorough)
{
    const struct failed_launch *launch =
        thread->failed_launch.inside_call == call->sequence ? &thread->failed_launch : NULL;

    if (region_lock()) {
        add_handle(facts, call);
        add_stream(facts, call, launch);
        region_unlock();
    }
    add_words(facts, thread, call);
    if (launch && launch->is_measured)
        add_launch(facts, thread, call);
    if (thorough) {
        add_image(facts, thread, call);
        json_add(facts, "operands", describe_operands(thread, call));
    }
}
