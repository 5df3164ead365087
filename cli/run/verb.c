#include "base/arena.h"
#include "base/text.h"
#include "host/environment.h"
#include "run/child.h"
#include "run/preload.h"
#include "support/settings.h"
#include "verbs.h"

#include <stdlib.h>

static const char help[] =
    "Usage: cudiag run [--trace[=GLOBS]] [--check] [--pinpoint] [--dir DIR] -- COMMAND...\n"
    "\n"
    "Runs the command with libcudiag.so preloaded, and reports any of its CUDA processes that dies on a signal.\n"
    "Under Slurm, put it inside srun: srun cudiag run -- python train.py\n"
    "\n"
    "  --trace[=GLOBS]  log every call, or those that match, as in --trace='cublas*gemm*,cuMem*'\n"
    "  --check          check each library call's arguments before it is made; slower\n"
    "  --pinpoint       name the exact kernel of a fault on the GPU\n"
    "  --dir DIR        where the logs go; by default, where each process starts\n"
    "\n"
    "It ends as the command does, on the same signal too; with 126 or 127 if the command can't be run or found.\n";

/* The processes under the command may start in other folders. */
static void choose_folder(const char *folder)
{
    if (!folder || !*folder)
        usage_error("--dir needs a folder");
    setenv("CUDIAG_DIR",
           *folder == '/' || !origin.directory[0] ? folder : text_format("%s/%s", origin.directory, folder), true);
}

static void read_options(int count, char **words)
{
    static const struct option options[] = {
        {"trace", optional_argument, NULL, 't'},
        {"check", no_argument, NULL, 'c'},
        {"pinpoint", no_argument, NULL, 'p'},
        {"dir", required_argument, NULL, 'd'},
        {0},
    };

    if (variable("CUDIAG_DIR"))
        choose_folder(variable("CUDIAG_DIR"));
    for (int option; (option = next_option(count, words, options, OPTIONS_FIRST)) != -1;) {
        if (option == 't' && optarg && !is_trace_setting(optarg))
            usage_error("--trace=%s matches no function; it takes globs such as cublas*gemm*,cuMem*", optarg);
        if (option == 't')
            setenv("CUDIAG_TRACE", optarg ? optarg : "1", true);
        else if (option == 'd')
            choose_folder(optarg);
        else
            setenv(option == 'c' ? "CUDIAG_CHECK" : "CUDIAG_PINPOINT", "1", true);
    }
    if (optind == count)
        usage_error("a command is needed, as in: cudiag run -- python train.py");
}

static int run(int count, char **words)
{
    settings_start();
    arena_open();
    read_options(count, words);
    if (!preload_library())
        return EXIT_TROUBLE;
    preload_check_program(words[optind]);
    arena_close();
    child_run(words + optind);
}

const struct verb run_verb = {help, run};
