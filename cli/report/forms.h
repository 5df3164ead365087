/* Each prints a report on stdout, and needs the arena. */
#pragma once

#include "model/model.h"

typedef void form(struct job_report *report);
form print_text, print_markdown, print_json, print_html;

/* The figures of the HTML form. */
void print_time_line(const struct job_report *report);
void print_memory(const struct job_report *report);

/* Text that HTML shows as it is, in an element or in an attribute's quotes. It keeps its newlines. */
const char *html_text(const char *text);
