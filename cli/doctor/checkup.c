#include "doctor/checkup.h"

#include "base/text.h"
#include "cuda/libraries.h"
#include "doctor/confine.h"
#include "doctor/exercise.h"
#include "doctor/steps.h"
#include "places.h"
#include "verbs.h"

#include <cudiag.h>
#include <stdlib.h>
#include <string.h>

enum child_word {
    CHILD_NAME = 2,
    CHILD_SCOPE,
    CHILD_PYTHON,
    CHILD_FOLDERS,
    CHILD_WORDS
};

/* What the child's output comes to. */
struct account {
    cJSON *passed;
    cJSON *left_out;
    const cJSON *facts; /* the latest */
    const char *step;
    cJSON *told;     /* the shim's failures */
    int before_step; /* how many of them came before this step */
    const char *failure;
    const char *last_words; /* that were not JSON */
    bool finished;
};

int checkup_as_child(int count, char **words)
{
    struct installation installations[MOST_INSTALLATIONS];
    struct loaded loaded = {0};

    if (count != CHILD_WORDS)
        usage_error("there is no option %s", AS_CHILD);
    if (!cudiag_library())
        step_failed("libcudiag.so could not be preloaded");

    struct python python = {words[CHILD_PYTHON], words[CHILD_FOLDERS]};
    for (int i = find_installations(&python, installations) - 1; i >= 0; i--) {
        if (text_equal(installations[i].name, words[CHILD_NAME]))
            load_libraries(&python, &installations[i], &loaded);
    }
    wake_cublas(&loaded);
    step_show_facts();
    if (text_equal(words[CHILD_SCOPE], "gpus"))
        exercise_gpus(&loaded);
    steps_finish();
}

/* Under `cudiag run`, which explains a crash too. */
static struct child_end run_child(const struct plan *plan, const char *name, bool with_gpus)
{
    const char *self = find_self();

    if (!self)
        exit(EXIT_TROUBLE);
#define SETTING(member, name, ...) unsetenv(name);
#include "host/settings.def"
#undef SETTING
    setenv("CUDIAG_STDERR", "json", true);
    return run_confined((const char *[]){self, "run", "--", self, "doctor", AS_CHILD, name,
                                         with_gpus ? "gpus" : "libraries", plan->python.program, plan->python.folders,
                                         NULL},
                        plan->seconds);
}

static void take_line(struct account *account, const char *line)
{
    cJSON *record = *line == '{' ? cJSON_Parse(line) : NULL;
    const char *type = json_get_text(record, "type");
    const char *text = json_get_text(record, "text");

    if (!record && *line)
        account->last_words = line;
    if (json_get(json_get(record, "facts"), "libraries"))
        account->facts = json_get(record, "facts");
    if (text_equal(type, "step")) {
        account->step = text;
        account->before_step = cJSON_GetArraySize(account->told);
    } else if (text_equal(type, "failure")) {
        json_append(account->told, record);
    } else if (text_matches(type, "passed,left_out")) {
        json_append(text_equal(type, "passed") ? account->passed : account->left_out, json_text(text));
    } else if (text_equal(type, "failed")) {
        account->failure = text;
    }
    account->finished |= text_equal(type, "finished");
}

/* The shim also tells of what did no harm, such as cuBLAS's look for the driver as it loads. And it tells a cause once,
 * so a preload or a constructor may have met ours first. */
static const cJSON *explanation_of(const struct account *account)
{
    bool is_load = starts_with(account->step, "loading");
    const char *akin = is_load ? "library-mismatch" : text_equal(account->step, STARTING_DRIVER) ? "driver-*" : "";
    const cJSON *earlier = NULL;
    int index = 0;

    JSON_EACH (record, account->told) {
        const cJSON *facts = json_get(record, "facts");
        bool has_same_words = text_equal(json_get_text(json_get(facts, "load"), "error"), account->failure);

        if (has_same_words || json_get(facts, "death") || (index++ >= account->before_step && !is_load))
            return record;
        if (account->failure && text_matches(cause_of(record), akin))
            earlier = record;
    }
    return earlier;
}

static cJSON *problem_of_child(const struct account *account, const struct child_end *ending,
                               const struct installation *installation)
{
    if (account->finished)
        return NULL;
    if (explanation_of(account) && !ending->timed_out)
        return problem_told(explanation_of(account), installation);
    if (account->failure)
        return problem_unexplained(text_format("%s failed", account->step), account->failure);
    return problem_unexplained(text_format("the check %s at this step: %s", ending_for_people(ending), account->step),
                               account->last_words);
}

static void check_against_target(const struct plan *plan, const struct installation *installation,
                                 const struct account *account, cJSON *problems)
{
    const char *driver = search_as(&plan->python, plan->python.program, "libcuda.so.1");
    struct target target = plan->target;

    if (target.architecture && !json_append(problems, foresee_gpu(account->facts, installation, target.architecture)))
        json_append(account->passed, json_text(text_format("its release of CUDA suits sm_%d", target.architecture)));
    if (target.driver && driver && strstr(driver, "/compat"))
        json_append(account->left_out, json_text(text_format("the driver, since %s would stand in for it", driver)));
    else if (target.driver && !json_append(problems, foresee_driver(account->facts, installation, target.driver)))
        json_append(account->passed, json_text(text_format("its release of CUDA suits driver %d", target.driver)));
}

static bool has_cublas(const cJSON *facts)
{
    JSON_EACH (library, json_get(facts, "libraries")) {
        if (is_library(json_get_text(library, "name"), LIBRARY_CUBLAS))
            return true;
    }
    return false;
}

cJSON *checkup(const struct plan *plan, const struct installation *installation, bool is_alone)
{
    bool is_elsewhere = plan->target.architecture || plan->target.driver;
    struct child_end ending = run_child(plan, installation->name, !is_elsewhere);
    struct account account = {cJSON_CreateArray(), cJSON_CreateArray(), .told = cJSON_CreateArray(), .step = "starting",
                              .last_words = ""};
    cJSON *problems = cJSON_CreateArray();
    const char *rest = ending.output;

    for (const char *line; (line = text_split(&rest, '\n'));)
        take_line(&account, line);

    cJSON *problem = problem_of_child(&account, &ending, installation);
    if (!is_alone && installation->framework->is_one_build && text_equal(cause_of(problem), "library-missing"))
        json_append(account.left_out, json_text(text_format("%s, which will run on the CPU: %s", installation->name,
                                                            account.failure ? account.failure : "")));
    else if (!json_append(problems, problem))
        json_append(problems, foresee_mixture(account.facts));
    if (is_elsewhere && account.finished && has_cublas(account.facts))
        check_against_target(plan, installation, &account, problems);
    if (is_elsewhere)
        json_append(account.left_out, json_text("handles, GEMM and QR, since the check is for another machine"));

    cJSON *result = cJSON_CreateObject();
    json_add_text(result, "name", installation->name);
    json_add_text(result, "version", installation->version);
    json_add(result, "passed", account.passed);
    json_add(result, "left_out", account.left_out);
    json_add(result, "problems", problems);
    for (const char *names = "libraries copies gpus driver", *name; (name = text_split(&names, ' '));)
        json_add(result, name, cJSON_Duplicate(json_get(account.facts, name), true));
    return result;
}
