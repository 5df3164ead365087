/* What every file of the shim may assume. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CUDIAG_VERSION "0.1.0"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define EXPORTED __attribute__((visibility("default")))
/* What runs at every call lies together, on few pages, and the rare is kept out of its way. */
#define OFTEN __attribute__((hot))
#define SELDOM __attribute__((cold, noinline))
#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Initial-exec storage needs no malloc, but comes out of a small reserve and every thread's stack: a few words only. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

#define KIB ((int64_t)1 << 10)
#define MIB ((int64_t)1 << 20)
#define GIB ((int64_t)1 << 30)
#define SECOND ((int64_t)1000000000)
