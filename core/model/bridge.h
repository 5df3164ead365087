/* Lets code that still has a JSON tree call what takes a struct. This file goes when its last user does. */
#pragma once

#include "base/arena.h"
#include "model/json.h"
#include "model/model.h"

#define BRIDGE(type)                                                                     \
    static inline const struct type *type##_of_json(const void *json)                    \
    {                                                                                    \
        struct type *self = arena_allocate(sizeof *self);                                \
        static struct type none;                                                         \
                                                                                         \
        type##_from_text(self ? self : &none, json_finish(cJSON_Duplicate(json, true))); \
        return self ? self : &none;                                                      \
    }
BRIDGE(failure_record)
BRIDGE(snapshot)
BRIDGE(call_record)
BRIDGE(stack_trace)
BRIDGE(native_frame)

#define TYPED(type, value) \
    _Generic((value), cJSON * : type##_of_json(value), const cJSON * : type##_of_json(value), default : (value))
