/* Each is a `failure` record, as in a log, or NULL if there is no problem. These need the arena. */
#pragma once

#include "doctor/frameworks.h"
#include "model/json.h"

/* A compute node. What was not given is 0. */
struct target {
    int architecture;
    int driver;
};

/* The id of its best cause. */
const char *cause_of(const cJSON *problem);

/* The shim's record, judged again as if the framework itself had been there. */
cJSON *problem_told(const cJSON *record, const struct installation *installation);

/* For what the shim did not explain. */
cJSON *problem_unexplained(const char *summary, const char *words);

/* What the rules would say of these facts if a call had failed. */
cJSON *foresee_mixture(const cJSON *facts);
cJSON *foresee_gpu(const cJSON *facts, const struct installation *installation, int architecture);
cJSON *foresee_driver(const cJSON *facts, const struct installation *installation, int branch);

/* The latest release of CUDA that a driver's branch supports; 0 if it is older than all that we know. */
int release_for_driver(int branch);
