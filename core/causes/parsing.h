/* What the parsers of facts share. */
#pragma once

#include "base/arena.h"
#include "causes/facts.h"

#define PARSE_LIST(list, json, parse)                                                                 \
    do {                                                                                              \
        (list).items = arena_allocate(((size_t)cJSON_GetArraySize(json) + 1) * sizeof *(list).items); \
        JSON_EACH (element, (list).items ? (json) : NULL)                                             \
            (list).items[(list).count++] = parse(element);                                            \
    } while (0)

/* The facts about the failing call itself. The GPUs must have been parsed. */
void parse_particulars(const cJSON *json, struct facts *facts);
struct operation_fact parse_operation(const cJSON *json);
