#include "frame.h"

#include "base/arena.h"
#include "base/text.h"
#include "command/verb.h"

#include <cJSON.h>
#include <getopt.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_WORDS = 16
};

int command_main(int count, char **words);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static struct {
    const uint8_t *bytes;
    size_t size;
} input;

const char *input_file(void)
{
    static char path[32];
    static int file;

    if (!file) {
        file = memfd_create("input", 0);
        text_copy(path, sizeof path, text_format("/proc/self/fd/%d", file));
    }
    REQUIRE(ftruncate(file, 0) == 0 && pwrite(file, input.bytes, input.size, 0) == (ssize_t)input.size);
    return path;
}

const char *input_text(void)
{
    return text_slice((const char *)input.bytes, input.size);
}

void run_command(const char *const words[])
{
    char *all[MOST_WORDS] = {"cudiag"};
    int count = 1;

    while (*words)
        all[count++] = (char *)*words++;
    optind = 0;
    arena_close();

    int status = command_main(count, all);
    REQUIRE(status == EXIT_FINE || status == EXIT_TROUBLE);
    arena_open();
}

void require_loggable(const char *line)
{
    REQUIRE(cJSON_Parse(line) && text_equal(line, text_valid(line)));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    input.bytes = bytes;
    input.size = size;
    arena_open();
    fuzz(bytes, size);
    arena_close();
    return 0;
}
