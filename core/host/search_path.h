/* The files of CUDA's libraries that the loader could find, in its order, and then those that lie nearby. */
#pragma once

#include "host/process.h"
#include "model/model.h"

#include <sys/types.h>

struct copy {
    struct copy *next;
    const char *path;
    enum search_step via;
    const char *entry; /* the folder, as it was spelled there but for $ORIGIN */
    dev_t device;
    ino_t inode;
};

struct catalogue {
    struct copy *first;
    struct copy **end;
    const char *visited; /* folders, each between colons */
};

/* `needer` is the object on whose behalf the loader searches, or NULL. All of it lives in the arena. */
void catalogue_make(struct catalogue *catalogue, const struct process_image *process, const char *needer);

/* Without ".", ".." or doubled slashes, where that names the same file. Links stay as the user knows them. */
const char *tidy_path(const char *path);
