#include "causes/diagnose.h"

#include "causes/rules.h"

/* Each of these has evidence from inside the call, and more than one may be true. The specific come first. */
static rule *const proofs[] = {
    hardware_fault, earlier_assert, earlier_bad_operand, earlier_fault,  graph_capture,   fork_after_init,
    driver_stub,    driver_absent,  driver_mismatch,     fabric_manager, mps_refusal,     no_code_for_gpu,
    process_limit,  memory_request, mps_memory_limit,    handle_leak,    memory_shortage,
};

/* The first of these to explain the failure has the last word. What the later ones see is there in healthy programs
 * too. */
static rule *const suspicions[] = {
    driver_too_old,     device_index,    device_hidden,     device_busy,
    driver_state,       invalid_handle,  launch_config,     bad_matrix,
    nccl_duplicate_gpu, nccl_shm,        peer_failed,       compile_error,
    bad_argument,       bad_operand,     foreign_device,    cudnn_parts_mismatch,
    symbol_mismatch,    library_missing, library_bug,       release_misses_gpu,
    releases_mismatch,  size_suspicion,  rejected_argument, failing_hardware,
    cache_unwritable,   unknown,
};

/* Before a call is made, only what it was given can be wrong. */
static rule *const checks[] = {bad_argument, bad_operand, bad_matrix, unknown};
static rule *const forecasts[] = {release_misses_gpu, unknown};

/* What can make a library crash. */
static rule *const autopsy[] = {fatal_operand, fatal_handle, library_bug};

static void apply_until_explained(rule *const *rules, size_t count, const struct facts *facts, struct causes *causes)
{
    for (size_t i = 0; i < count && !is_explained(causes); i++)
        rules[i](facts, causes);
}

cJSON *diagnose_json(const cJSON *facts)
{
    struct causes causes = {cJSON_CreateArray()};
    struct facts parsed;

    facts_parse(facts, &parsed);
    if (parsed.death.happened) {
        if (crashed(&parsed) && *parsed.call.name)
            apply_until_explained(autopsy, COUNT(autopsy), &parsed, &causes);
        death(&parsed, &causes);
    } else if (parsed.checking) {
        apply_until_explained(checks, COUNT(checks), &parsed, &causes);
    } else if (parsed.foreseen) {
        apply_until_explained(forecasts, COUNT(forecasts), &parsed, &causes);
    } else {
        for (size_t i = 0; i < COUNT(proofs); i++)
            proofs[i](&parsed, &causes);
        apply_until_explained(suspicions, COUNT(suspicions), &parsed, &causes);
    }
    return causes.list;
}

void diagnose(const struct snapshot *snapshot, struct diagnosis_list *found)
{
    const cJSON *causes = diagnose_json(cJSON_Parse(snapshot_to_text(snapshot)));

    JSON_EACH (cause, causes)
        diagnosis_from_text(APPEND(diagnosis, *found), json_finish(cJSON_Duplicate(cause, true)));
}
