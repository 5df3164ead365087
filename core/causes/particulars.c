/* Parses the facts about the failing call itself. */
#include "causes/parsing.h"

#include "base/text.h"
#include "causes/names.h"
#include "cuda/libraries.h"

#include <inttypes.h>
#include <string.h>

struct call_fact call_parse(const cJSON *json)
{
    const char *library = json_get_text(json, "library");
    const char *status_name = json_get_text(json, "status_name");
    int64_t status = json_get_integer(json, "status");
    int64_t today = json_get(json, "status_today") ? json_get_integer(json, "status_today") : status;
    bool is_cuda = text_equal(library, library_id(LIBRARY_DRIVER)) || text_equal(library, library_id(LIBRARY_RUNTIME));

    return (struct call_fact){
        .name = function_for_people(json_get_text(json, "function")),
        .library = library,
        .callee = json_get_text(json, "callee"),
        .kernel = json_get_text(json, "kernel"),
        .status_name = *status_name ? status_name : text_format("status %" PRId64, status),
        .status = (int)status,
        .cuda_status = is_cuda ? (int)today : NO_CUDA_STATUS,
        .requested_bytes = json_get_integer(json, "requested_bytes"),
        .args = json_get(json, "args"),
    };
}

static struct operand_fact parse_operand(const cJSON *json)
{
    return (struct operand_fact){
        .name = json_get_text(json, "name"),
        .side = json_get_text(json, "side"),
        .place = json_get_text(json, "place"),
        .owner = json_get_text(json, "owner"),
        .freed_by = function_for_people(json_get_text(json, "freed_by")),
        .freed_at = native_place(json_get(json, "freed_at")),
        .bytes = json_get_integer(json, "bytes"),
        .device = json_get_integer(json, "device"),
        .offset = json_get_integer(json, "offset"),
        .allocated = json_get_integer(json, "allocated"),
        .is_null = text_equal(json_get_text(json, "address"), "0x0"),
        .is_scalar = json_get_flag(json, "is_scalar"),
    };
}

struct operation_fact parse_operation(const cJSON *json)
{
    struct operation_fact operation = {
        .call = call_parse(json_get(json, "call")),
        .called_at = native_place(json_get(json, "called_at")),
        .device = json_get_integer(json, "device"),
    };

    PARSE_LIST(operation.operands, json_get(json, "operands"), parse_operand);
    return operation;
}

static struct resource_fact parse_resource(const cJSON *json)
{
    return (struct resource_fact){
        .value = json_get_text(json, "value"),
        .created_by = function_for_people(json_get_text(json, "created_by")),
        .destroyed_by = function_for_people(json_get_text(json, "destroyed_by")),
        .device = json_get_integer(json, "device"),
    };
}

static int64_t extent(const cJSON *triple, int axis)
{
    const cJSON *item = cJSON_GetArrayItem(triple, axis);

    return cJSON_IsNumber(item) && item->valuedouble >= 0 && item->valuedouble <= UINT32_MAX
               ? (int64_t)item->valuedouble
               : 1;
}

static struct launch_fact parse_launch(const cJSON *json)
{
    struct launch_fact launch = {
        .failed = json,
        .kernel = json_get_text(json, "kernel"),
        .shared_bytes = json_get_integer(json, "shared_bytes"),
        .most_threads = json_get_integer(json, "most_threads"),
        .registers = json_get_integer(json, "registers"),
        .static_shared_bytes = json_get_integer(json, "static_shared_bytes"),
        .most_shared_bytes = json_get_integer(json, "most_shared_bytes"),
    };

    for (int axis = 0; axis < 3; axis++) {
        launch.grid[axis] = extent(json_get(json, "grid"), axis);
        launch.block[axis] = extent(json_get(json, "block"), axis);
    }
    return launch;
}

static struct code_fact parse_code(const cJSON *json)
{
    return (struct code_fact){
        .is_ptx = text_equal(json_get_text(json, "kind"), "ptx"),
        .architecture = json_get_integer(json, "architecture"),
        .suffix = json_get_text(json, "suffix"),
        .ptx_version = json_get_text(json, "ptx_version"),
    };
}

static const struct request *parse_request(const cJSON *call, const struct gpu_fact *gpu)
{
    struct request *request = arena_allocate(sizeof *request);

    if (!request || !call || !request_from_json(request, call))
        return NULL;
    request->architecture = gpu && gpu->architecture > 0 ? (int)gpu->architecture : 0;
    return request;
}

static void parse_solver(const cJSON *json, struct facts *facts)
{
    const cJSON *info = json_get(json, "info");
    const cJSON *number = json_get(json, "bad_number");

    facts->info.value = json_get_integer(info, "value");
    facts->info.index = json_get_integer(info, "index");
    facts->info.count = json_get_integer(info, "count");
    facts->info.is_sure = json_get_flag(info, "is_sure");

    facts->bad_number.operand = json_get_text(number, "operand");
    facts->bad_number.value = json_get_text(number, "value");
    facts->bad_number.row = json_get_integer(number, "row");
    facts->bad_number.column = json_get_integer(number, "column");
    facts->bad_number.matrix = json_get_integer(number, "matrix");
}

/* The last thing that the driver logged in the call, beyond its status. */
static const char *driver_words_in(const cJSON *facts)
{
    const char *words = "";

    JSON_EACH (line, json_get(facts, "driver_log")) {
        if (cJSON_IsString(line) && !strstr(line->valuestring, "Returning "))
            words = text_between(line->valuestring, "", "\n");
    }
    return words;
}

void parse_particulars(const cJSON *json, struct facts *facts)
{
    facts->operation = parse_operation(json);
    facts->call = facts->operation.call;

    PARSE_LIST(facts->inside, json_get(json, "inside"), call_parse);
    facts->request = parse_request(json_get(json, "call"), facts->gpu);
    facts->handle = parse_resource(json_get(json, "handle"));
    facts->stream = parse_resource(json_get(json, "stream"));
    facts->launch = parse_launch(json_get(json, "launch"));
    facts->words = json_get_text(json, "words");
    facts->driver_words = driver_words_in(json);
    facts->image.holder = json_get_text(json_get(json, "image"), "holder");
    PARSE_LIST(facts->image.code, json_get(json_get(json, "image"), "code"), parse_code);
    parse_solver(json, facts);
}
