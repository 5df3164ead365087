/* For this folder only. */
#pragma once

#include <cJSON.h>

/* The trees of our own copy are in the arena, so they need no freeing, and their strings no copying. */
#ifdef CUDIAG_SYSTEM_CJSON
#define TREE_IS_IN_ARENA false
#else
#define TREE_IS_IN_ARENA true
#endif

/* As cJSON_Parse. If any number has over 15 digits, each one's `valuestring` points at its own digits in `text`. */
cJSON *parse_with_digits(const char *text);
