#include "report/judge.h"

#include "base/text.h"
#include "causes/diagnose.h"

#include <string.h>

void judge_again(cJSON *failure, const char *version)
{
    const char *logged = json_get_text(best_cause(failure), "id");

    if (*logged && strverscmp(version, CUDIAG_VERSION) > 0)
        return;

    cJSON *old = cJSON_DetachItemFromObjectCaseSensitive(failure, "causes");
    json_add(failure, "causes", diagnose_json(json_get(failure, "facts")));
    if (!text_equal(logged, json_get_text(best_cause(failure), "id")))
        json_add_text(failure, "logged_as", logged);
    cJSON_Delete(old);
}
