#include "report/redact.h"

#include "base/text.h"
#include "cuda/api.h"
#include "logs/tame.h"
#include "report/pseudonyms.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#define PATH_ENDS ":;, \t\n\"'()<>"

/* The folders whose entries are named after people. */
static const char people_folders[] = "home,home?,home??,users,Users,user,u,people,scratch";

/* Members that hold our own words and numbers, which a host called "first" or "0" must not disturb. */
static const char vocabulary[] =
    "type,severity,confidence,label,cause,logged_as,role,verdict,occasion,library,offset,ranks,shared_with,signal";

typedef void text_visitor(cJSON *text, const cJSON *parent);

static void visit_texts(cJSON *parent, text_visitor *visit) // NOLINT(misc-no-recursion): the reader limits the depth
{
    for (cJSON *item = parent->child; item; item = item->next) {
        if (item->valuestring)
            visit(item, parent);
        else
            visit_texts(item, visit);
    }
}

static void learn_person(const char *name, const char *home)
{
    if (!name || !*name)
        return;
    hide_word(name, pseudonym(USER, name));
    if (home && home[0] == '/' && home[1])
        hide_phrase(home, text_format("/home/%s", pseudonym(USER, name)));
}

static const char *path_part(const char *text)
{
    size_t length = strcspn(text, "/" PATH_ENDS);

    while (length > 0 && text[length - 1] == '.')
        length--;
    return text_slice(text, length);
}

/* As train.py, or libfoo.so.1+0x10. A login may have a dot too, as ada.lovelace has, so only known endings count; and
 * since ada.c may be a login, one letter counts only in a folder that is not surely one of people. */
static bool is_file_name(const char *folder, const char *entry)
{
    const char *name = text_between(entry, "", "+0x");

    if (text_matches(name, "*.a,*.c,*.h,*.o"))
        return text_matches(folder, "user,scratch");
    return text_matches(name,
                        "*.py,*.pyc,*.pyx,*.ipynb,*.so,*.so.*,*.cc,*.cpp,*.cxx,*.hpp,*.cu,*.cuh,*.ptx,*.cubin,"
                        "*.fatbin,*.f90,*.rs,*.jl,*.sh,*.log,*.log.*,*.out,*.err,*.txt,*.json,*.jsonl,*.yaml,"
                        "*.yml,*.toml,*.cfg,*.conf,*.csv,*.bin,*.pt,*.pth,*.ckpt,*.safetensors,*.npy,*.onnx,*.gz");
}

/* `text` follows a slash. Returns how much of it was a folder of people and a name. */
static size_t learn_person_at(const char *text)
{
    const char *folder = path_part(text);
    const char *rest = text + strlen(folder);

    if (*rest++ != '/' || !text_matches(folder, people_folders))
        return 0;
    /* Large sites sort them by initial, as in /homes/n/name. */
    if (rest[0] && rest[1] == '/' && rest[2] == rest[0])
        rest += 2;

    const char *name = path_part(rest);
    const char *place = text_slice(text, (size_t)(rest - text));
    if (!*name || *name == '.' || (text_matches(name, people_folders) && !starts_with(text, "home/user/")))
        return 0;
    if (!starts_with(folder, "home") && is_file_name(folder, name) && rest[strlen(name)] != '/')
        return 0;
    hide_phrase(text_format("%s%s", place, name), text_format("%s%s", place, pseudonym(USER, name)));
    /* Projects have scratch folders too, and their names may be words that the report needs. */
    if (!text_equal(folder, "scratch"))
        learn_person(name, NULL);
    return strlen(place) + strlen(name);
}

/* Within an installed package, a folder called users is the package's own. So is one called user within a home. */
static void learn_people_in(const char *text)
{
    const char *end_of_home_path = text;

    for (const char *slash = strchr(text, '/'); slash; slash = strchr(slash + 1, '/')) {
        const char *folder = path_part(slash + 1);
        const char *end = slash + strcspn(slash, PATH_ENDS);

        if (text_matches(folder, "site-packages,dist-packages")) {
            slash = end - 1;
        } else if (slash >= end_of_home_path || !text_equal(folder, "user")) {
            size_t length = learn_person_at(slash + 1);

            end_of_home_path = length > 0 && !text_equal(folder, "scratch") ? end : end_of_home_path;
            slash += length;
        }
    }
}

/* A log that was skipped may be the only sign of its host. The name is cudiag-JOB-rRANK-HOST-PID.log, where the job and
 * the rank may be absent. */
static void learn_host_in_log_name(const char *name)
{
    const char *start = name + strlen("cudiag-");
    const char *end = strstr(name, ".log");

    if (!starts_with(name, "cudiag-") || !end || !(end = memrchr(start, '-', (size_t)(end - start))))
        return;
    for (const char *dash = start - 1; dash < end; dash = strchr(dash + 1, '-')) {
        size_t digits = dash[1] == 'r' ? strspn(dash + 2, "0123456789") : 0;

        if (digits > 0 && dash[2 + digits] == '-') {
            start = dash + 3 + digits;
            break;
        }
    }
    if (start < end)
        hide_host(text_slice(start, (size_t)(end - start)));
}

static bool is_strangers_name(const cJSON *text, const cJSON *parent)
{
    return text_equal(text->string, "name") && json_get(parent, "pid") && !json_get_flag(parent, "is_self") &&
           !json_get_flag(parent, "is_parent") && !json_get_flag(parent, "same_job");
}

/* An enum, a letter, a number that JSON can't spell, or the name of one of CUDA's functions. */
static bool is_cudas_own(const char *value)
{
    static const char enum_names[] = "\n"
#define VALUE(enumeration, name, number) #name "\n"
#include "cuda/tables/values.def"
#undef VALUE
        ;
    bool per_thread;

    return strlen(value) < 2 || text_matches(value, "nan,inf,-inf") || api_find(value, &per_thread) != NO_FUNCTION ||
           strstr(enum_names, text_format("\n%s\n", value));
}

static bool is_private_argument(const cJSON *text, const cJSON *parent)
{
    const char *value = text->valuestring;
    bool is_address = starts_with(value, "0x") && !value[2 + strspn(value + 2, "0123456789abcdef")];

    return text_equal(parent->string, "args") && !is_address && !is_cudas_own(value);
}

static bool is_host(const cJSON *text)
{
    return text->string && text_matches(text->string, "host,SLURMD_NODENAME");
}

/* The pseudonym of a member that is hidden as a whole, or NULL. */
static const char *whole_pseudonym(const cJSON *text, const cJSON *parent)
{
    /* A prefix names a host, a pod or a service, and nothing says which. */
    if (is_private_argument(text, parent) || text_equal(text->string, "prefix"))
        return pseudonym(TEXT, text->valuestring);
    if (is_strangers_name(text, parent))
        return pseudonym(PROCESS, text->valuestring);
    return is_host(text) ? pseudonym(HOST, text->valuestring) : NULL;
}

static void learn(cJSON *text, const cJSON *parent)
{
    const char *value = text->valuestring;
    const char *hidden = whole_pseudonym(text, parent);
    int64_t pid = json_get_integer(parent, "pid");

    /* A stranger's process may be called python, so its name is hidden only beside its pid. */
    if (is_strangers_name(text, parent))
        hide_phrase(text_format("%" PRId64 " %s", pid, value), text_format("%" PRId64 " %s", pid, hidden));
    else if (is_host(text))
        hide_host(value);
    else if (hidden)
        hide_word(value, hidden);
    /* A version such as 10.4.0.35 is no IP address. */
    if (text->string && ends_with(text->string, "version"))
        hide_phrase(value, value);
    /* PBS puts its server's name in a job's id. */
    if (text_equal(text->string, "id") && json_get(parent, "logs") && strchr(value, '.'))
        hide_host(text_between(value, ".", "."));
    if (text_equal(text->string, "file") && json_get(parent, "reason"))
        learn_host_in_log_name(base_name(value));
    learn_people_in(value);
}

static void hide(cJSON *text, const cJSON *parent)
{
    const char *hidden = whole_pseudonym(text, parent);
    bool is_ours = text->string && text_matches(text->string, vocabulary) && !strchr(text->valuestring, '/') &&
                   !text_equal(parent->string, "args");

    if (hidden)
        set_text(text, hidden);
    else if (!is_ours && !(text_equal(text->string, "id") && json_get(parent, "summary")))
        set_text(text, with_pseudonyms(text->valuestring));
}

void redact(cJSON *report, uid_t owner)
{
    const struct passwd *person = getpwuid(owner);

    visit_texts(report, learn);
    if (person)
        learn_person(person->pw_name, person->pw_dir);
    learn_person(getenv("USER"), getenv("HOME"));
    visit_texts(report, hide);
}
