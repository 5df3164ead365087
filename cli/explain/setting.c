#include "explain/setting.h"

#include "base/text.h"
#include "cuda/libraries.h"
#include "frameworks/frameworks.h"

#include <stdio.h>
#include <string.h>

/* Each phrase is followed by a number. */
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

static void mention(struct mentions *mentions, const char *label, const char *text, size_t length)
{
    char whole[LONGEST_QUOTE];

    snprintf(whole, sizeof whole, "%s%.*s", label, (int)length, text);
    for (int i = 0; i < mentions->count; i++) {
        if (text_equal(mentions->texts[i], whole))
            return;
    }
    if (mentions->count < MOST_MENTIONS)
        text_copy(mentions->texts[mentions->count++], LONGEST_QUOTE, whole);
}

static void read_version(struct setting *setting, const struct line *line, const char *name, const char *space,
                         const char *phrase)
{
    const char *number = number_after(line, phrase);
    char label[LONGEST_QUOTE];

    if (!number)
        return;

    size_t length = strspn(number, "0123456789.");
    snprintf(label, sizeof label, "%s%s", name, space);
    mention(&setting->versions, label, number, length - (number[length - 1] == '.'));
}

static void read_versions(struct setting *setting, const struct line *line)
{
    read_version(setting, line, "Python", " ", "/python");
    for (const struct framework *known = NULL; (known = next_framework(known));) {
        if (*known->phrases && says(line, known->phrases))
            mention(&setting->frameworks, known->name, "", 0);
        for (size_t i = 0; i < COUNT(known->version_phrases) && *known->version_phrases[i]; i++)
            read_version(setting, line, known->name, " ", known->version_phrases[i]);
    }
    for (size_t i = 0; i < COUNT(versions); i++)
        read_version(setting, line, versions[i].name, "", versions[i].phrases);
}

/* CUDA's libraries, and Python's environments. */
static void read_paths(struct setting *setting, const struct line *line)
{
    static const char ends[] = " \t\"'`:,;(){}[]";
    char path[LONGEST_LINE];

    for (const char *start = line->text; *(start += strspn(start, ends)); start += strcspn(start, ends)) {
        snprintf(path, sizeof path, "%.*s", (int)strcspn(start, ends), start);

        const char *packages = strstr(path, "-packages/");
        if (strstr(path, ".so") && is_cuda_library(path))
            mention(&setting->paths, "", path, strlen(path));
        else if (packages)
            mention(&setting->paths, "", path, (size_t)(packages - path) + strlen("-packages"));
    }
}

void read_setting(struct setting *setting, const struct line *line)
{
    read_versions(setting, line);
    read_paths(setting, line);
}
