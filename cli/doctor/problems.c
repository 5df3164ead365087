#include "doctor/problems.h"

#include "base/text.h"
#include "causes/diagnose.h"
#include "causes/rules.h"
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
    struct causes causes = {cJSON_CreateArray()};

    add_evidence(add_cause(&causes, "unknown", CERTAIN, "%s", summary), "says", "%s", words);
    return make_problem(causes.list, NULL);
}

/* The call is made up, so the record has no facts to show one. */
static cJSON *apply(rule *chosen, struct facts *facts, const char *call)
{
    struct causes causes = {cJSON_CreateArray()};

    facts->call.name = call;
    facts->call.library = library_id(LIBRARY_CUBLAS);
    chosen(facts, &causes);
    return cJSON_GetArraySize(causes.list) > 0 ? make_problem(causes.list, NULL) : NULL;
}

cJSON *foresee_mixture(const cJSON *facts)
{
    struct facts parsed;

    facts_parse(facts, &parsed);

    cJSON *problem = apply(releases_mismatch, &parsed, "cublasSgemm");
    cJSON *cause = best_cause(problem);
    const char *reason = text_between(json_get_text(cause, "summary"), "failed because ", "\n");
    /* No call has failed yet. */
    if (reason)
        cJSON_ReplaceItemInObject(cause, "summary", json_text(text_format("%s, so valid calls can fail", reason)));
    return problem;
}

cJSON *foresee_gpu(const cJSON *facts, const struct installation *installation, int architecture)
{
    struct facts parsed;

    facts_parse(as_in_framework(facts, installation), &parsed);
    parsed.foreseen = true;
    parsed.gpu = &(struct gpu_fact){
        .ordinal = JSON_UNKNOWN, .name = text_format("sm_%d", architecture), .architecture = architecture};
    return apply(release_misses_gpu, &parsed, "cublasCreate");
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
    struct facts parsed;

    /* One that is newer than all we know may support a later major version. */
    if (branch > driver_for_release(release_for_driver(INT32_MAX)))
        return NULL;
    facts_parse(as_in_framework(facts, installation), &parsed);
    parsed.driver.version = text_format("%d", branch);
    parsed.driver.cuda = release_for_driver(branch);
    /* cuBLAS loads this machine's driver as it starts, if there is one. */
    for (int i = 0; i < parsed.libraries.count; i++) {
        if (is_library(parsed.libraries.items[i].name, LIBRARY_DRIVER))
            parsed.libraries.items[i].version = "";
    }
    return apply(driver_too_old, &parsed, "cublasCreate");
}
