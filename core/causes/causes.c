#include "causes/causes.h"

#include "base/text.h"

/* A cause is its JSON object. When memory runs out that is NULL, and adding to it does nothing. */
static cJSON *member(struct cause *cause, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive((cJSON *)cause, name);
}

struct cause *add_cause(struct causes *causes, const char *id, enum confidence confidence, const char *summary, ...)
{
    static const char confidences[][12] = {[CERTAIN] = "certain", [LIKELY] = "likely", [POSSIBLE] = "possible"};
    cJSON *cause = json_append(causes->list, cJSON_CreateObject());
    va_list arguments;

    va_start(arguments, summary);
    json_add_text(cause, "id", id);
    json_add_text(cause, "confidence", confidences[confidence]);
    json_add_text(cause, "summary", text_vformat(summary, arguments));
    json_add(cause, "evidence", cJSON_CreateArray());
    json_add(cause, "fix", cJSON_CreateArray());
    va_end(arguments);
    return (struct cause *)cause;
}

void add_evidence(struct cause *cause, const char *label, const char *text, ...)
{
    cJSON *line = json_append(member(cause, "evidence"), cJSON_CreateObject());
    va_list arguments;

    va_start(arguments, text);
    json_add(line, "label", json_text(label));
    json_add(line, "text", json_text(text_vformat(text, arguments)));
    va_end(arguments);
}

void add_fix(struct cause *cause, const char *text, ...)
{
    va_list arguments;

    va_start(arguments, text);
    json_append(member(cause, "fix"), json_text(text_vformat(text, arguments)));
    va_end(arguments);
}

const char *hedge(enum confidence confidence)
{
    static const char words[][12] = {[CERTAIN] = "", [LIKELY] = "probably ", [POSSIBLE] = "possibly "};

    return words[confidence];
}

bool is_explained(const struct causes *causes)
{
    return cJSON_GetArraySize(causes->list) > 0;
}
