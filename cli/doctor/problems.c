#include "doctor/problems.h"

#include "base/text.h"
#include "causes/causes.h"
#include "causes/diagnose.h"
#include "cuda/libraries.h"
#include "cuda/releases.h"

enum {
    FIRST_RELEASE = 10000,
    LAST_RELEASE = 20000,
    NEXT_MINOR = 10
};

const char *cause_of(const cJSON *problem)
{
    return json_get_text(best_cause(problem), "id");
}

static cJSON *make_problem(cJSON *causes, cJSON *facts)
{
    cJSON *record = json_record("failure");

    json_add_text(record, "severity", "error");
    json_add(record, "causes", causes);
    json_add(record, "facts", facts);
    return record;
}

/* The stack is our own. The rules word their advice by the framework, none of whose code the child loaded. */
static cJSON *as_in_framework(const cJSON *facts, const struct installation *installation)
{
    cJSON *copy = cJSON_Duplicate(facts, true);

    cJSON_DeleteItemFromObject(copy, "stack");
    cJSON_DeleteItemFromObject(copy, "held_until");
    cJSON_DeleteItemFromObject(copy, "frameworks");

    cJSON *frameworks = json_add(copy, "frameworks", cJSON_CreateArray());
    if (installation->framework) {
        cJSON *framework = json_append(frameworks, cJSON_CreateObject());

        json_add_text(framework, "name", installation->name);
        json_add_text(framework, "version", installation->version);
    }
    return copy;
}

cJSON *problem_told(const cJSON *record, const struct installation *installation)
{
    cJSON *facts = as_in_framework(json_get(record, "facts"), installation);

    return make_problem(diagnose_json(facts), facts);
}

cJSON *problem_unexplained(const char *summary, const char *words)
{
    struct diagnosis_list found = {0};
    struct findings out = {.list = &found, .cause = &unknown_cause};

    add_evidence(add_diagnosis(&out, CERTAIN, "%s", summary), "says", "%s", words);
    return make_problem(diagnoses_as_json(&found), NULL);
}

/* The call is made up, so the record has no facts to show one. */
static cJSON *apply(rule *chosen, struct snapshot *snapshot, const char *call)
{
    struct diagnosis_list found = {0};

    snapshot->call.function = call;
    snapshot->call.library = library_id(LIBRARY_CUBLAS);
    try_suspicion(chosen, snapshot, &found);
    return found.count > 0 ? make_problem(diagnoses_as_json(&found), NULL) : NULL;
}

cJSON *foresee_mixture(const cJSON *facts)
{
    struct snapshot snapshot = *snapshot_of_json(facts);
    cJSON *problem = apply(cublas_parts_mismatch, &snapshot, "cublasSgemm");
    cJSON *cause = best_cause(problem);
    const char *reason = text_between(json_get_text(cause, "summary"), "failed because ", "\n");
    /* No call has failed yet. */
    if (reason)
        cJSON_ReplaceItemInObject(cause, "summary", json_text(text_format("%s, so valid calls can fail", reason)));
    return problem;
}

cJSON *foresee_gpu(const cJSON *facts, const struct installation *installation, int architecture)
{
    struct snapshot snapshot = *snapshot_of_json(as_in_framework(facts, installation));

    snapshot.occasion = OCCASION_FORESEEN;
    snapshot.gpus = (struct gpu_info_list){0};

    struct gpu_info *gpu = APPEND(gpu_info, snapshot.gpus);
    gpu->name = text_format("sm_%d", architecture);
    gpu->architecture = architecture;

    cJSON *problem = apply(gpu_newer_than_release, &snapshot, "cublasCreate");
    return problem ? problem : apply(gpu_older_than_release, &snapshot, "cublasCreate");
}

int release_for_driver(int branch)
{
    int latest = 0;

    for (int release = FIRST_RELEASE; release < LAST_RELEASE; release += NEXT_MINOR) {
        if (driver_for_release(release) && driver_for_release(release) <= branch)
            latest = release;
    }
    return latest;
}

cJSON *foresee_driver(const cJSON *facts, const struct installation *installation, int branch)
{
    /* One that is newer than all we know may support a later major version. */
    if (branch > driver_for_release(release_for_driver(INT32_MAX)))
        return NULL;

    struct snapshot snapshot = *snapshot_of_json(as_in_framework(facts, installation));
    snapshot.driver.version = text_format("%d", branch);
    snapshot.driver.cuda = release_for_driver(branch);
    /* cuBLAS loads this machine's driver as it starts, if there is one. */
    for (int i = 0; i < snapshot.libraries.count; i++) {
        if (is_library(soname_of(&snapshot.libraries.items[i]), LIBRARY_DRIVER))
            snapshot.libraries.items[i].version = snapshot.libraries.items[i].reported_version = "";
    }
    return apply(driver_too_old, &snapshot, "cublasCreate");
}
