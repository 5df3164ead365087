/* libcudadebugger.so.1: writes a core dump as the real one does, in pieces through stdio. It is a copy of a given file.
 */
#include <elf.h>
#include <stdbool.h>
#include <stdio.h>

bool simulated_write_dump(const char *source, const char *path);

bool simulated_write_dump(const char *source, const char *path)
{
    static const char announcement[] = "Starting GPU coredump generation, set a variable for more\n";
    char piece[BUFSIZ];

    fwrite(announcement, 1, sizeof announcement - 1, stderr);

    FILE *to = fopen(path, "wb");
    FILE *from = fopen(source, "rb");
    bool written = to && from;
    for (size_t size = sizeof(Elf64_Ehdr); written && (size = fread(piece, 1, size, from)) > 0; size = sizeof piece)
        written = fwrite(piece, 1, size, to) == size;
    if (to)
        fclose(to);
    if (from)
        fclose(from);
    return written;
}
