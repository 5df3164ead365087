/* Requests for the tests of the argument checker. */
#pragma once

#include "unit.h"

#include "checker/check.h"
#include "checker/plan.h"

#include <stdlib.h>
#include <string.h>

enum {
    SOMEWHERE = 0x10000
};

/* As in "m=3 n=4". Another pointer points somewhere, and any other argument is 0. */
static inline struct request request_of(const char *function, const char *settings)
{
    struct request request = {.pointer_mode = UNKNOWN_POINTER_MODE};
    struct signature signature;
    bool per_thread;

    request.function = api_find(function, &per_thread);
    request.plan = plan_in_arena(request.function);
    assert_non_null(request.plan);
    api_signature(request.function, &signature);
    for (int i = 0; i < signature.count; i++) {
        size_t length = strlen(signature.parameters[i].name);

        request.values[i] = signature.parameters[i].type->kind == KIND_POINTER ? SOMEWHERE : 0;
        for (const char *at = settings; *at; at += strcspn(at, " "), at += *at == ' ') {
            if (strncmp(at, signature.parameters[i].name, length) == 0 && at[length] == '=')
                request.values[i] = strtoll(at + length + 1, NULL, 0);
        }
    }
    return request;
}
