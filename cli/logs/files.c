#include "logs/files.h"

#include "base/text.h"
#include "command/heap.h"
#include "logs/warnings.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void add_file(struct input_files *files, const char *path, const struct stat *status, bool is_guess)
{
    struct input_file file = {
        .path = heap_share(path), .size = status->st_size, .owner = status->st_uid, .is_guess = is_guess};

    HEAP_APPEND(files->items, files->count, file);
    files->size += is_guess ? 0 : file.size;
}

static struct input_file *add_skipped(struct input_files *files, const char *path)
{
    HEAP_APPEND(files->items, files->count, (struct input_file){.path = heap_share(path), .is_skipped = true});
    return &files->items[files->count - 1];
}

static void refuse(struct input_files *files, const char *path)
{
    const char *reason = strerror(errno);

    warn_of_failure(add_skipped(files, path), 0, reason);
    files->failed = true;
}

bool has_log_name(const char *path)
{
    return text_matches(base_name(path), "cudiag-*.log*");
}

static bool may_be_log(const char *name)
{
    return text_matches(name, "cudiag-*,*.log,*.log.*,*.jsonl,*.jsonl.*");
}

static int may_matter(const struct dirent *entry)
{
    bool may_be_folder = entry->d_type == DT_DIR || entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN;

    return may_be_log(entry->d_name) || (may_be_folder && !text_matches(entry->d_name, ".*,lost+found"));
}

static void add_entry(struct input_files *files, const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0) {
        const char *reason = strerror(errno);

        if (may_be_log(base_name(path)))
            warn_of_loss(add_skipped(files, path), 0, reason);
    } else if (S_ISDIR(status.st_mode)) {
        HEAP_APPEND(files->subfolders, files->subfolder_count, heap_share(path));
    } else if (S_ISREG(status.st_mode) && may_be_log(base_name(path))) {
        add_file(files, path, &status, !text_matches(base_name(path), "cudiag-*.log,cudiag-*.log.gz"));
    } else if (has_log_name(path)) {
        warn_of_loss(add_skipped(files, path), 0, "skipped, since it is no regular file: name it to read it");
    }
}

/* Shared, so that two paths of one folder give the same pointer. */
static const char *real_path(const char *folder)
{
    char path[PATH_MAX];

    return heap_share(realpath(folder, path) ? path : folder);
}

static void add_folder(struct input_files *files, const char *folder)
{
    const char *prefix = text_equal(folder, ".") ? "" : folder;
    struct dirent **entries;
    int count = scandir(folder, &entries, may_matter, versionsort);

    if (count < 0) {
        refuse(files, folder);
        return;
    }
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX + NAME_MAX + 2];

        snprintf(path, sizeof path, "%s%s%s", prefix, *prefix && !ends_with(prefix, "/") ? "/" : "",
                 entries[i]->d_name);
        add_entry(files, path);
        free(entries[i]);
    }
    free(entries);
    HEAP_APPEND(files->folders, files->folder_count, real_path(folder));
}

static bool was_searched(const struct input_files *files, const char *folder)
{
    const char *path = real_path(folder);

    for (size_t i = 0; i < files->folder_count; i++) {
        if (files->folders[i] == path)
            return true;
    }
    return false;
}

/* NULL if it is known to hold no log. */
static const char *subfolder_warning(const char *folder)
{
    DIR *directory = opendir(folder);
    const struct dirent *entry;

    if (!directory)
        return "this subfolder can't be read, and may hold logs";
    while ((entry = readdir(directory)) && !has_log_name(entry->d_name))
        continue;

    bool has_log = entry;
    closedir(directory);
    return has_log ? "this subfolder holds logs, which are read only if you name it" : NULL;
}

void warn_of_subfolders(struct input_files *files)
{
    for (size_t i = 0; i < files->subfolder_count; i++) {
        const char *folder = files->subfolders[i];
        const char *warning = was_searched(files, folder) ? NULL : subfolder_warning(folder);

        if (warning)
            warn_of_loss(add_skipped(files, folder), 0, warning);
    }
}

void add_logs(struct input_files *files, const char *path)
{
    struct stat status;

    if ((text_equal(path, "-") ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0)
        refuse(files, path);
    else if (S_ISDIR(status.st_mode))
        add_folder(files, path);
    else
        add_file(files, path, &status, false);
}

void free_logs(struct input_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        free(files->items[i].warnings);
    free(files->items);
    free(files->subfolders);
    free(files->folders);
}
