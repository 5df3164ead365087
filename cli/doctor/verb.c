#include "command/verb.h"
#include "base/arena.h"
#include "base/text.h"
#include "doctor/checkup.h"
#include "doctor/json_report.h"
#include "doctor/table.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    USUAL_SECONDS = 120,
    LARGEST_NUMBER = 99999,
    OLDEST_ARCHITECTURE = 30,
    NEWEST_ARCHITECTURE = 299
};

static const char help[] =
    "Usage: cudiag doctor [--python PATH] [--gpu sm_NN] [--driver VERSION] [--timeout SECONDS] [--json]\n"
    "\n"
    "Loads CUDA's libraries as this Python's frameworks would, and shows which copies those are and which they hide.\n"
    "Where there are GPUs, it makes each handle and runs a small GEMM and a QR on each.\n"
    "\n"
    "  --python PATH      the job's Python; by default, python3\n"
    "  --gpu sm_NN        check against another machine's GPU, as in sm_90, and use none here\n"
    "  --driver VERSION   likewise for its driver, as in 535\n"
    "  --timeout SECONDS  how long each framework's checks may take; 120 by default\n"
    "  --json             print the report as JSON\n"
    "\n"
    "It exits with 1 if it finds a problem, so it can head a batch script: cudiag doctor || exit\n";

/* A number, with nothing after it but what matches `endings`; 0 for anything else. */
static int number_in(const char *text, const char *endings)
{
    char *rest;
    long number = strtol(text, &rest, 10);

    return isdigit((unsigned char)*text) && number <= LARGEST_NUMBER && (!*rest || text_matches(rest, endings))
               ? (int)number
               : 0;
}

static int parse_architecture(const char *text)
{
    int architecture = starts_with(text, "sm_") ? number_in(text + strlen("sm_"), "a,f") : 0;

    if (architecture < OLDEST_ARCHITECTURE || architecture > NEWEST_ARCHITECTURE)
        usage_error("--gpu takes an architecture such as sm_90, which is compute capability 9.0");
    return architecture;
}

static int parse_driver(const char *text)
{
    int branch = number_in(text, ".*");

    if (!release_for_driver(branch))
        usage_error("--driver takes the driver's version as nvidia-smi shows it, such as 535 or 535.104.05");
    return branch;
}

struct choices {
    const char *python;
    bool as_json;
};

static struct choices read_options(int count, char **argv, struct plan *plan)
{
    static const struct option options[] = {
        {"python", required_argument, NULL, 'p'}, {"gpu", required_argument, NULL, 'g'},
        {"driver", required_argument, NULL, 'd'}, {"timeout", required_argument, NULL, 't'},
        {"json", no_argument, NULL, 'j'},         {0},
    };
    struct choices choices = {0};

    for (int option; (option = next_option(count, argv, options, OPTIONS_ANYWHERE)) != -1;) {
        if (option == 'p')
            choices.python = optarg;
        else if (option == 'g')
            plan->target.architecture = parse_architecture(optarg);
        else if (option == 'd')
            plan->target.driver = parse_driver(optarg);
        else if (option == 'j')
            choices.as_json = true;
        else if (!(plan->seconds = number_in(optarg, "s")))
            usage_error("--timeout takes a whole number of seconds, from 1 to %d", LARGEST_NUMBER);
    }
    if (optind < count)
        usage_error("it takes only options; for a Python, use --python %s", argv[optind]);
    return choices;
}

static int doctor(int count, char **argv)
{
    struct installation installations[MOST_INSTALLATIONS];
    struct plan plan = {.seconds = USUAL_SECONDS};
    bool is_well = true;

    arena_open();
    if (count > 1 && text_equal(argv[1], AS_CHILD))
        return checkup_as_child(count, argv);

    struct choices choices = read_options(count, argv, &plan);
    if (!python_ask(choices.python, plan.seconds, &plan.python))
        return EXIT_TROUBLE;

    struct checkups checkups = {.count = find_installations(&plan.python, installations)};
    for (int i = 0; i < checkups.count; i++) {
        run_checkup(&checkups.items[i], &plan, &installations[i], checkups.count == 1);
        is_well &= checkups.items[i].problems.count == 0;
    }
    if (choices.as_json)
        print("%s\n", report_as_json(&checkups, plan.python.program, is_well));
    else
        print_table(&checkups, plan.python.program);
    return is_well ? EXIT_FINE : EXIT_TROUBLE;
}

const struct verb doctor_verb = {help, doctor};
