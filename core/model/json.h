/* cJSON, made safe for what we put in it: any bytes as text, and integers of 64 bits. */
#pragma once

#include "base/base.h"

#include <cJSON.h>

/* Has cJSON allocate from the arena. */
void json_start(void);

cJSON *json_text(const char *text);
cJSON *json_integer(int64_t value);
cJSON *json_unsigned(uint64_t value);
cJSON *json_address(uint64_t address);

/* Each returns `item`, or NULL if it or its parent is missing. */
cJSON *json_add(cJSON *object, const char *name, cJSON *item);
cJSON *json_append(cJSON *array, cJSON *item);

/* Adds nothing for a text that is NULL or empty. */
void json_add_text(cJSON *object, const char *name, const char *text);
void json_add_integer(cJSON *object, const char *name, int64_t value);
void json_add_seconds(cJSON *object, const char *name, int64_t nanoseconds);

/* Adds nothing for JSON_UNKNOWN. */
void json_add_if_known(cJSON *object, const char *name, int64_t number);

/* Copies the members that `names` lists, with spaces between, from the JSON object in `text`. */
void json_add_members(cJSON *object, const char *text, const char *names);

/* A new record of the log. */
cJSON *json_record(const char *type);

/* Deletes `item`, and returns its text in the arena; empty if memory ran out. */
const char *json_finish(cJSON *item);

/* Members that are missing, or of another type, read as NULL, "", JSON_UNKNOWN and false. */
#define JSON_UNKNOWN (-1)
const cJSON *json_get(const cJSON *object, const char *name);
const char *json_get_text(const cJSON *object, const char *name);
int64_t json_get_integer(const cJSON *object, const char *name);
bool json_get_flag(const cJSON *object, const char *name);

#define JSON_EACH(item, list) \
    for (const cJSON *item = cJSON_GetArrayItem(list, 0); item; item = item->next) // NOLINT(bugprone-macro-parentheses)

/* A string as it is, and anything else as JSON. */
const char *json_as_text(const cJSON *value);
