/* Finds the objects that have come and gone since the last scan, and patches the new ones. */
#pragma once

#include "base/base.h"

/* Hazard: malloc in a scan recursed under an allocator's preload. Nothing here allocates. */
void scan(void);

/* Hazard: a scan needs the lock on the loader's list. A forked child may have inherited it, taken, and a callback of
 * dl_iterate_phdr may hold it while it waits for this thread. So these scan only if the loader has just needed it too.
 * `within` is an address in the object that was closed. */
void scan_after_dlopen(const char *name);
void scan_after_dlclose(const void *within);

/* Whether an object that dlopen would know by this name is loaded. This takes no lock. */
bool scan_has_found(const char *name);

/* Hazard: a child that is forked during a scan inherits the loader's lock, taken. So fork waits for the scan. */
void scan_before_fork(void);
void scan_after_fork_in_parent(void);
void scan_after_fork_in_child(void);
