/* A preload that stands for a kernel on which reading a hole of a file gives it memory. For each pread, it adds a line
 * to the file that HOLES names, with the number of pages that such a kernel would have filled. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pread(int file, void *buffer, size_t size,
              off_t offset) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    off_t page = getpagesize();
    off_t position = lseek(file, 0, SEEK_CUR);
    const char *path = getenv("HOLES");
    int holes = 0;

    for (off_t at = offset / page * page; at < offset + (off_t)size; at += page)
        holes += lseek(file, at, SEEK_DATA) != at;
    lseek(file, position, SEEK_SET);

    int counts = path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600) : -1;
    dprintf(counts, "%d\n", holes);
    close(counts);
    return syscall(SYS_pread64, file, buffer, size, offset);
}
