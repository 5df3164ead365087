#include "explain/setting.h"

#include "base/text.h"
#include "cuda/libraries.h"
#include "explain/watch.h"
#include "frameworks/frameworks.h"

#include <string.h>

/* Each phrase is followed by a number. */
static const struct pair python = {"Python ", "/python"};
static const struct pair versions[] = {
    {"CUDA ", "/cuda-"},
    {"CUDA ", "/cuda/"},
    {"CUDA ", "cuda version: "},
    {"cu", "+cu"},
    {"cuDNN ", "cudnn library: "},
    {"cuDNN ", "/cudnn/"},
    {"NCCL ", "nccl version "},
    {"driver ", "driver version: "},
    {"compute capability ", "compute capability "},
    {"sm_", "capability sm_"},
};

static bool is_mentioned(const struct mentions *mentions, const char *text)
{
    for (int i = 0; i < mentions->count; i++) {
        if (text_equal(mentions->texts[i], text))
            return true;
    }
    return false;
}

static void mention(struct mentions *mentions, const char *label, const char *space, const char *text, size_t length)
{
    if (mentions->count == MOST_MENTIONS)
        return;

    char *whole = mentions->texts[mentions->count];
    char *rest = stpcpy(stpcpy(whole, label), space);
    size_t room = LONGEST_QUOTE - (size_t)(rest - whole);

    text_copy(rest, length < room ? length + 1 : room, text);
    mentions->count += !is_mentioned(mentions, whole);
}

static void read_version(struct setting *setting, const struct line *line, const char *name, const char *space,
                         const char *phrase)
{
    const char *number = number_after(line, phrase);

    if (!number)
        return;

    size_t length = strspn(number, "0123456789.");
    mention(&setting->versions, name, space, number, length - (number[length - 1] == '.'));
}

static void read_other_version(void *setting, const struct line *line, const void *row)
{
    const struct pair *version = row;

    read_version(setting, line, version->name, "", version->phrases);
}

static void read_framework(void *context, const struct line *line, const void *row)
{
    struct setting *setting = context;
    const struct framework *known = row;

    if (!is_mentioned(&setting->frameworks, known->name) && says(line, known->phrases))
        mention(&setting->frameworks, known->name, "", "", 0);
}

static void read_frameworks_version(void *setting, const struct line *line, const void *row)
{
    const struct framework *known = row;

    for (size_t i = 0; i < COUNT(known->version_phrases) && *known->version_phrases[i]; i++)
        read_version(setting, line, known->name, " ", known->version_phrases[i]);
}

/* CUDA's libraries, and Python's environments. */
static void read_paths(void *context, const struct line *line, const void *unused)
{
    static const char ends[] = " \t\"'`:,;(){}[]";
    struct setting *setting = context;
    char path[LONGEST_LINE];

    (void)unused;
    for (const char *start = line->text; *(start += strspn(start, ends));) {
        size_t length = strcspn(start, ends);

        text_copy(path, length + 1, start);
        start += length;
        if (!strpbrk(path, "./"))
            continue;

        const char *packages = strstr(path, "-packages/");
        if (strstr(path, ".so") && is_cuda_library(path))
            mention(&setting->paths, "", "", path, length);
        else if (packages)
            mention(&setting->paths, "", "", path, (size_t)(packages - path) + strlen("-packages"));
    }
}

void watch_for_setting(struct setting *setting)
{
    watch_for(python.phrases, read_other_version, setting, &python);
    for (const struct framework *known = NULL; (known = next_framework(known));) {
        watch_for(known->phrases, read_framework, setting, known);
        for (size_t i = 0; i < COUNT(known->version_phrases); i++)
            watch_for(known->version_phrases[i], read_frameworks_version, setting, known);
    }
    for (size_t i = 0; i < COUNT(versions); i++)
        watch_for(versions[i].phrases, read_other_version, setting, &versions[i]);
    watch_for(".so|-packages/", read_paths, setting, NULL);
}
