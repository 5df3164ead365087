/* For this folder only. */
#pragma once

#include <cJSON.h>

/* As cJSON_Parse, but each number's `valuestring` points at its own digits in `text`. */
cJSON *parse_with_digits(const char *text);
