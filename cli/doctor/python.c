#include "doctor/python.h"

#include "base/text.h"
#include "command/places.h"
#include "command/verb.h"
#include "doctor/confine.h"

#include <glob.h>
#include <string.h>

/* On lines of their own, since a sitecustomize may print too. */
static const char question[] =
    "import sys; sys.stdout.write('\\nprogram=%s\\nfolders=%s\\n' % (sys.executable, ':'.join(sys.path)))";

static const char *without_wildcards(const char *folder)
{
    const char *escaped = "";

    for (; *folder; folder++)
        escaped = text_format("%s%s%c", escaped, strchr("*?[\\", *folder) ? "\\" : "", *folder);
    return escaped;
}

const char *find_under(const char *folders, const char *pattern)
{
    const char *path = NULL;

    for (const char *folder; !path && (folder = text_split(&folders, ':'));) {
        glob_t matches = {0};

        if (*folder && glob(text_format("%s/%s", without_wildcards(folder), pattern), 0, NULL, &matches) == 0)
            path = text_format("%s", matches.gl_pathv[0]);
        globfree(&matches);
    }
    return path;
}

bool python_ask(const char *command, int seconds, struct python *python)
{
    *python = (struct python){"", ""};
    if (!command && !(command = find_program("python3")) && !(command = find_program("python")))
        return true;

    struct child_end ending = run_confined((const char *[]){command, "-B", "-c", question, NULL}, seconds);
    python->program = text_between(ending.output, "\nprogram=", "\n");
    python->folders = text_between(ending.output, "\nfolders=", "\n");
    if (python->program && python->folders)
        return true;
    complain("%s %s, and did not say where its packages are%s%s", command, ending_for_people(&ending),
             *ending.output ? ": " : "", text_between(ending.output, "", "\n"));
    return false;
}
