/* The environment, a variable on each line. */
#include "frame.h"

#include "base/text.h"
#include "support/settings.h"

#include <string.h>
#include <unistd.h>

enum {
    MOST_VARIABLES = 16
};

void fuzz(const uint8_t *bytes, size_t size)
{
    char *variables[MOST_VARIABLES + 1] = {0};
    struct settings current = {0};
    char **own = environ;
    const char *rest = input_text();

    (void)bytes;
    (void)size;
    for (int i = 0; rest && i < MOST_VARIABLES; i++)
        variables[i] = (char *)text_split(&rest, '\n');
    environ = variables;
    settings_start();
    settings_read(&current);
    environ = own;

    REQUIRE(current.trace_limit >= MIB && current.stderr_style <= STDERR_OFF);
    REQUIRE(!current.complaints[0] || ends_with(current.complaints, "\n"));
    REQUIRE(strlen(current.trace) < sizeof current.trace);
    text_matches("cublasSgemmStridedBatched", current.trace);
}
