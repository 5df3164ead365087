/* Names and places, as a person would give them. Each is empty if there is nothing to name. */
#pragma once

#include "model/model.h"

/* cublasSgemm for cublasSgemm_v2. */
const char *function_for_people(const char *symbol);

/* at::native::gather for a mangled C++ name, less its templates and parameters. Any other name is left as it is. */
const char *symbol_for_people(const char *symbol);

/* "libphysics.so+0x4b81 in step" */
const char *native_place(const struct native_frame *frame);

/* A kernel's name, demangled, with as much of its template arguments as fits a line. */
const char *kernel_for_people(const char *symbol);

/* "12.8" for 12080. */
const char *release_for_people(int64_t release);

/* The status's name, or else its number. */
const char *status_for_people(const struct call_record *call);
