/* Says where the library is, for those who set LD_PRELOAD themselves. */
#include "base/arena.h"
#include "command/places.h"
#include "command/verb.h"

static const char help[] = "Usage: cudiag lib\n"
                           "\n"
                           "Prints the path of libcudiag.so, as for: LD_PRELOAD=$(cudiag lib) python train.py\n";

static int lib(int count, char **argv)
{
    take_no_options(count, argv);
    if (optind < count)
        usage_error("it takes no arguments");
    arena_open();

    const char *library = find_library();
    if (!library)
        return EXIT_TROUBLE;
    print("%s\n", library);
    return EXIT_FINE;
}

const struct verb lib_verb = {help, lib};
