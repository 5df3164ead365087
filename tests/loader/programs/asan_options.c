/* It has ASan options of its own. It prints the names of its libraries, or with an argument overflows a buffer. */
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
    return "detect_leaks=0:exitcode=42";
}
// NOLINTEND(bugprone-reserved-identifier)

static int print_name(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    puts(object->dlpi_name);
    return 0;
}

int main(int count, char **words)
{
    volatile char *buffer = malloc(1);

    (void)words;
    buffer[count - 1] = 0;
    free((void *)buffer);
    printf("ASAN_OPTIONS=%s\n", getenv("ASAN_OPTIONS") ?: "");
    return dl_iterate_phdr(print_name, NULL);
}
