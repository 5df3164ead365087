#include "doctor/steps.h"

#include "base/text.h"
#include "command/verb.h"
#include "model/model.h"

#include <cudiag.h>
#include <stdio.h>
#include <unistd.h>

static void say(const char *type, const char *text)
{
    struct doctor_step step = {.present = true, .type = type, .text = text};

    dprintf(STDERR_FILENO, "\n%s\n", doctor_step_to_text(&step));
}

#define SAY_FORMATTED(type, format)                 \
    do {                                            \
        va_list arguments;                          \
        va_start(arguments, format);                \
        say(type, text_vformat(format, arguments)); \
        va_end(arguments);                          \
    } while (0)

void step_begin(const char *format, ...)
{
    SAY_FORMATTED("step", format);
}

void step_passed(const char *format, ...)
{
    SAY_FORMATTED("passed", format);
}

void step_left_out(const char *format, ...)
{
    SAY_FORMATTED("left_out", format);
}

/* The first may only get rid of a failure that the shim had deferred, such as cuBLAS's look for the driver. */
void step_show_facts(void)
{
    cudiag_report();
    cudiag_report();
}

void step_failed(const char *format, ...)
{
    step_show_facts();
    SAY_FORMATTED("failed", format);
    _exit(EXIT_TROUBLE);
}

void steps_finish(void)
{
    say("finished", "");
    _exit(EXIT_FINE);
}
