/* Where programs and the library are. These need the arena. */
#pragma once

/* This command, and the library that was installed with it. Each says why if it returns NULL. */
const char *find_self(void);
const char *find_library(void);

/* The file that execvp would run, or NULL. A name with a slash is returned as it is. */
const char *find_program(const char *name);
