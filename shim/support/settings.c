#include "support/settings.h"

#include "base/system.h"
#include "base/text.h"
#include "host/environment.h"
#include "region/black_box.h"
#include "support/lock.h"

#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LOCK_WAIT_MILLISECONDS = 1000
};

struct origin origin;
static struct settings current;
static _Atomic bool is_read;
static struct lock lock;

bool settings_start(void)
{
    const char *library_path = variable("LD_LIBRARY_PATH");

    if (text_equal(variable("CUDIAG_DISABLE"), "1"))
        return false;
    struct stat file = {0};
    origin.time = clock_now(CLOCK_REALTIME);
    origin.has_stderr = fstat(STDERR_FILENO, &file) == 0;
    origin.stderr_inode = file.st_ino;
    /* Whoever starts a setuid program chooses its directory, and must not get a file made there in another's name. */
    if (getauxval(AT_SECURE))
        text_copy(origin.directory, sizeof origin.directory, "/tmp");
    /* Before glibc 2.27, a directory outside the root came back as "(unreachable)/...". */
    else if (!getcwd(origin.directory, sizeof origin.directory) || origin.directory[0] != '/')
        origin.directory[0] = '\0';
    if (variable(BLACK_BOX_VARIABLE))
        text_copy(origin.black_box, sizeof origin.black_box, variable(BLACK_BOX_VARIABLE));
    if (library_path)
        text_copy(origin.library_path, sizeof origin.library_path, library_path);
    return true;
}

const struct settings *settings(void)
{
    static struct settings defaults;

    if (!is_read && lock_take(&lock, LOCK_WAIT_MILLISECONDS)) {
        if (!is_read)
            settings_read(&current);
        is_read = true;
        lock_release(&lock);
    }
    return is_read ? &current : &defaults;
}

void settings_after_fork(void)
{
    lock_reset(&lock);
}

const char *starting_folder(void)
{
    return origin.directory[0] ? origin.directory : ".";
}

const char *log_folder(void)
{
    const char *chosen = settings()->directory;

    if (!*chosen)
        return starting_folder();
    return *chosen == '/' ? chosen : text_format("%s/%s", starting_folder(), chosen);
}
