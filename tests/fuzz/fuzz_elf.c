/* A library that was found on the search path. */
#include "frame.h"

#include "host/elf_file.h"

#include <string.h>

void fuzz(const uint8_t *bytes, size_t size)
{
    const char *path = input_file();
    struct elf_links links = elf_file_links(path);
    const char *function = elf_file_function_at(path, size % (8 * KIB));
    bool provides = elf_file_provides(path, "cublasLtMatmul", NULL) || elf_file_provides(path, NULL, "GLIBC_2.2.5");
    size_t found = strlen(links.needed) + strlen(links.rpath) + strlen(links.runpath) + provides;

    (void)bytes;
    REQUIRE(!function || strlen(function) <= size);
    REQUIRE(elf_file_is_loadable(path) || found == 0);
}
