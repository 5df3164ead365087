/* System calls, made so that the program can't tell. */
#pragma once

#include "base/base.h"

#include <sys/types.h>
#include <time.h>

int64_t clock_now(clockid_t clock);
int thread_id(void);

/* For a millisecond. Unlike libc's functions for this, it is no point at which the thread could be cancelled. */
void sleep_briefly(void);

/* Hazard: /proc/self is the main thread's, which has no memory once it has called pthread_exit. And /proc/thread-self
 * is missing before Linux 3.17, and is not emulated by qemu. */
#define OWN_MEMORY_FILE(name) (main_thread_has_ended() ? "/proc/thread-self/" name : "/proc/self/" name)
bool main_thread_has_ended(void);

/* In bytes, as `ulimit -v` counts them; 0 if there is no /proc to say. */
int64_t address_space_used(void);

/* Copies from an address that may be null or wild. */
bool peek(void *buffer, uint64_t address, size_t size);
bool peek_text(char *buffer, size_t size, uint64_t address);

/* At most `limit` bytes and a terminator, in the arena; NULL if it is no regular file that can be read. */
char *read_file(const char *path, size_t limit, size_t *size);

void list_directory(const char *path, void (*visit)(const char *name, void *context), void *context);

/* This calls no function that a sanitiser or a preload would wrap. */
void list_open_directory(int descriptor, void (*visit)(const char *name, void *context), void *context);

/* Writes all of it, and raises no SIGPIPE, SIGXFSZ or SIGTTOU. */
bool write_quietly(int descriptor, const char *text, size_t length);

/* A descriptor that we keep open. The program may close it, and its number may come to mean the program's file. */
struct kept_file {
    bool open;
    int descriptor;
    dev_t device;
    ino_t inode;
};

/* Moves `descriptor` away from the low numbers that programs count on. */
struct kept_file file_keep(int descriptor);
bool file_still_ours(const struct kept_file *file);
void file_release(struct kept_file *file);
