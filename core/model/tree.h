/* For this folder only. */
#pragma once

#include <cJSON.h>

/* As cJSON_Parse. If any number has over 15 digits, each one's `valuestring` points at its own digits in `text`. */
cJSON *parse_with_digits(const char *text);
