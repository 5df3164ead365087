#include "command/processes.h"

#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, as its manual numbers them. */
enum {
    STATE = 3,
    PARENT = 4,
    THREADS = 20,
    EXIT_STATUS = 52
};

const char *read_start(const char *path, char *buffer, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    size_t length = 0;

    for (ssize_t more; file >= 0 && (more = read(file, buffer + length, size - 1 - length)) > 0;)
        length += (size_t)more;
    buffer[length] = '\0';
    if (file >= 0)
        close(file);
    return buffer;
}

/* The second is the program's name, which may hold anything. */
static const char *field(const char *line, int number)
{
    const char *space = strrchr(line, ')');

    for (int i = STATE; space && i <= number; i++)
        space = strchr(space + 1, ' ');
    return space ? space + 1 : "";
}

struct process_state process_state(int pid)
{
    char path[32];
    char line[2 * KIB];

    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    if (!*read_start(path, line, sizeof line))
        return (struct process_state){.is_dead = kill(pid, 0) != 0 && errno == ESRCH};

    /* A main thread that has ended before the others looks dead too. */
    bool is_dead = *field(line, STATE) == 'Z' && strtol(field(line, THREADS), NULL, 10) <= 1;
    return (struct process_state){is_dead, is_dead, (int)strtol(field(line, PARENT), NULL, 10),
                                  is_dead ? (int)strtol(field(line, EXIT_STATUS), NULL, 10) : 0,
                                  *field(line, STATE) == 'T' || *field(line, STATE) == 't'};
}

struct thread_search {
    int pid;
    int thread;
};

static void take_first_other(const char *name, void *context)
{
    struct thread_search *search = context;

    if (search->thread == search->pid)
        search->thread = (int)strtol(name, NULL, 10);
}

int living_thread_of(int pid)
{
    struct thread_search search = {pid, pid};
    char path[32];
    char line[2 * KIB];

    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    if (*field(read_start(path, line, sizeof line), STATE) != 'Z')
        return pid;
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    list_directory(path, take_first_other, &search);
    return search.thread;
}
