#include "report/log.h"

#include "base/settings.h"
#include "base/signals.h"
#include "base/system.h"
#include "base/text.h"
#include "gather/identity.h"
#include "record/region.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_NAMESAKES = 100,
    LONGEST_NAME_PART = 48
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kept_file file;
static bool tried;
static const cJSON *adopted;
static const char *adopted_folder;
static char path[PATH_MAX + NAME_MAX];
static char trouble[1 * KIB];

void log_lock(void)
{
    pthread_mutex_lock(&lock);
}

void log_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

bool log_is_available(void)
{
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    return pthread_mutex_timedlock(&lock, &deadline) == 0 && pthread_mutex_unlock(&lock) == 0;
}

void log_after_fork(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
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

static bool create_in(const char *folder)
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
    } else if ((file = file_keep(descriptor)).open && append(json_finish(log_process()))) {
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

static void create(void)
{
    bool is_chosen = !text_equal(log_folder(), starting_folder());

    if (is_chosen)
        make_folders(log_folder());
    if (!(is_chosen && create_in(log_folder())) && !create_in(starting_folder()) &&
        !(variable("TMPDIR") && create_in(variable("TMPDIR"))))
        create_in("/tmp");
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
        create();
    }
}

static bool have_file(void)
{
    if (!tried)
        create();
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

/* If there was no stderr at the start, descriptor 2 is now one of the program's files.
 * A program may also close stderr and open a file in its place. Python marks such a file close-on-exec, as dup2 does
 * not. Node marks the real one. */
static bool has_stderr(void)
{
    struct stat now;

    return origin.has_stderr && (fcntl(STDERR_FILENO, F_GETFD) == 0 ||
                                 (fstat(STDERR_FILENO, &now) == 0 && now.st_ino == origin.stderr_inode));
}

void log_say(const char *text)
{
    if (has_stderr() && settings()->stderr_style != STDERR_OFF)
        write_quietly(STDERR_FILENO, text, strlen(text));
}
