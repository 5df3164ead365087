/* Names and places, as a person would give them. Each is empty if there is nothing to name. */
#pragma once

#include "model/model.h"

/* cublasSgemm for cublasSgemm_v2. */
const char *function_for_people(const char *symbol);

/* at::native::gather for a mangled C++ name, less its templates and parameters. Any other name is left as it is. */
const char *symbol_for_people(const char *symbol);

/* "train.py:81 in forward": the innermost frame that is the user's own, in Python if there is any. */
const char *place_in_program(const struct stack_trace *stack);
const char *native_place(const struct native_frame *frame);

/* The same, or only the file if the frame is in code that nvcc wrote, or has no name. */
const char *launch_place(const struct native_frame *frame);

/* A kernel's name, demangled, with as much of its template arguments as fits a line. */
const char *kernel_for_people(const char *symbol);

/* "12.8" for 12080. */
const char *release_for_people(int64_t release);

/* The status's name, or else its number. */
const char *status_for_people(const struct call_record *call);
