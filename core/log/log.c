#include "log/log.h"

#include "base/system.h"
#include "base/text.h"
#include "capture/identity.h"
#include "support/lock.h"
#include "support/settings.h"
#include "support/signals.h"
#include "track/region.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_NAMESAKES = 100,
    LONGEST_NAME_PART = 48,
    MILLISECONDS_FOR_LOCK = 5000
};

static struct lock lock;
static struct kept_file file;
static bool tried;
static const cJSON *adopted;
static const char *adopted_folder;
static char path[PATH_MAX + NAME_MAX];
static char trouble[1 * KIB];

bool log_lock(void)
{
    return lock_take_unless_overdue(&lock, MILLISECONDS_FOR_LOCK);
}

void log_unlock(void)
{
    lock_release(&lock);
}

void log_after_fork(void)
{
    lock_reset(&lock);
    file_release(&file);
    tried = false;
    path[0] = trouble[0] = '\0';
}

/* The first trouble is the one that explains the rest. */
static void note_trouble(const char *place)
{
    if (!trouble[0])
        text_copy(trouble, sizeof trouble, text_format("can't write %s: %s", place, error_text(errno)));
}

/* A variable's value must not be able to lead out of the folder. */
static const char *name_part(const char *prefix, const char *value, const char *suffix)
{
    static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    char part[LONGEST_NAME_PART];

    if (!*value)
        return "";
    text_copy(part, sizeof part, value);
    for (char *letter = part; *(letter += strspn(letter, safe));)
        *letter = '_';
    return text_format("%s%s%s", prefix, part, suffix);
}

cJSON *log_process(void)
{
    return adopted ? cJSON_Duplicate(adopted, true) : describe_process();
}

static const char *file_stem(void)
{
    cJSON *process = log_process();
    const char *step = name_part(".", json_get_text(process, "step"), "");
    const char *stem =
        text_format("cudiag-%s%s%s%d", name_part("", json_get_text(process, "job"), text_format("%s-", step)),
                    name_part("r", json_get_text(process, "rank"), "-"),
                    name_part("", json_get_text(process, "host"), "-"), (int)json_get_integer(process, "pid"));

    cJSON_Delete(process);
    return stem;
}

static void make_folders(const char *folder)
{
    for (const char *slash = folder; *slash && (slash = strchrnul(slash + 1, '/'));)
        mkdir(text_slice(folder, (size_t)(slash - folder)), S_IRWXU | S_IRWXG | S_IRWXO);
}

static bool append_lines(const char *lines, size_t length)
{
    off_t size = lseek(file.descriptor, 0, SEEK_END);

    if (length <= 1)
        errno = ENOMEM;
    else if (write_quietly(file.descriptor, lines, length))
        return true;
    note_trouble(path);
    /* Half a line would spoil the next one too. */
    if (size >= 0 && ftruncate(file.descriptor, size) != 0)
        file_release(&file);
    return false;
}

static bool append(const char *record)
{
    const char *line = text_format("%s\n", record);

    return append_lines(line, strlen(line));
}

/* A file that can't take `record` too is of no use, and is removed. */
static bool create_in(const char *folder, const char *record)
{
    const char *stem = file_stem();
    int descriptor = -1;

    for (int attempt = 1; descriptor < 0 && attempt <= MOST_NAMESAKES; attempt++) {
        text_copy(path, sizeof path,
                  text_format("%s/%s%s.log", folder, stem, attempt > 1 ? text_format("-%d", attempt) : ""));
        descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
        if (descriptor < 0 && errno != EEXIST)
            break;
    }
    if (descriptor < 0) {
        note_trouble(folder);
    } else if ((file = file_keep(descriptor)).open && append(json_finish(log_process())) &&
               (!record || append(record))) {
        if (region)
            text_copy(region->log_path, sizeof region->log_path, path);
        return true;
    } else {
        note_trouble(path);
        file_release(&file);
        unlink(path);
    }
    path[0] = '\0';
    return false;
}

static const char *starting_folder(void)
{
    return origin.directory[0] ? origin.directory : ".";
}

const char *log_folder(void)
{
    const char *chosen = settings()->directory;

    if (adopted)
        return adopted_folder;
    if (!*chosen)
        return starting_folder();
    return *chosen == '/' ? chosen : text_format("%s/%s", starting_folder(), chosen);
}

static bool create(const char *record)
{
    bool is_chosen = !text_equal(log_folder(), starting_folder());

    if (is_chosen)
        make_folders(log_folder());
    return (is_chosen && create_in(log_folder(), record)) || create_in(starting_folder(), record) ||
           (variable("TMPDIR") && create_in(variable("TMPDIR"), record)) || create_in("/tmp", record);
}

/* The process may have died in the middle of a line. */
static void finish_last_line(void)
{
    off_t size = lseek(file.descriptor, 0, SEEK_END);
    char last = '\n';

    if (size > 0 && pread(file.descriptor, &last, 1, size - 1) == 1 && last != '\n')
        write_quietly(file.descriptor, "\n", 1);
}

void log_adopt(const cJSON *process, const char *folder, const char *existing)
{
    bool is_a_log = text_matches(base_name(existing), "cudiag-*.log");
    int descriptor = is_a_log ? open(existing, O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC) : -1;

    adopted = process;
    adopted_folder = folder;
    if (descriptor < 0 || !(file = file_keep(descriptor)).open)
        return;
    tried = true;
    text_copy(path, sizeof path, existing);
    finish_last_line();
}

const char *log_path(void)
{
    return path;
}

/* The program has closed our descriptor, as daemons do. The path may by now be someone else's file. */
static void reopen(void)
{
    struct kept_file before = file;
    int descriptor = open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

    file = descriptor < 0 ? (struct kept_file){0} : file_keep(descriptor);
    if (file.device != before.device || file.inode != before.inode) {
        file_release(&file);
        create(NULL);
    }
}

static bool have_file(void)
{
    if (!tried)
        create(NULL);
    else if (file.open && !file_still_ours(&file))
        reopen();
    tried = true;
    return file.open;
}

bool log_flush(void)
{
    size_t length = region && region->trace_used <= sizeof region->trace ? region->trace_used : 0;
    bool written = length == 0 || (have_file() && append_lines(region->trace, length));

    if (length > 0)
        region->trace_used = 0;
    return written;
}

bool log_write(const char *record)
{
    log_flush();
    return have_file() && append(record);
}

bool log_write_anywhere(const char *record)
{
    if (log_write(record))
        return true;

    struct kept_file full = file;
    const char *full_path = text_format("%s", path);
    file.open = false;
    if (create(record)) {
        file_release(&full);
        return true;
    }
    file = full;
    text_copy(path, sizeof path, full_path);
    return false;
}

const char *log_trouble(void)
{
    return trouble;
}

const char *log_whereabouts(void)
{
    const char *shown = text_equal(directory_name(path), origin.directory) ? base_name(path) : path;

    if (!trouble[0])
        return shown;
    if (path[0] && strstr(trouble, path))
        return trouble;
    return text_format("%s (%s)", path[0] ? path : "none", trouble);
}
