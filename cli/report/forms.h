/* Each prints a report on stdout, and needs the arena. */
#pragma once

#include "model/json.h"

typedef void form(cJSON *report);
form print_text, print_markdown, print_json, print_html;

/* The figures of the HTML form. */
void print_time_line(const cJSON *report);
void print_memory(const cJSON *report);

/* Text that HTML shows as it is, in an element or in an attribute's quotes. It keeps its newlines. */
const char *html_text(const char *text);
