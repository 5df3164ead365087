#include "report/rediagnose.h"

#include "base/text.h"
#include "causes/diagnose.h"
#include "model/document.h"
#include "render/render.h"

#include <string.h>

bool rediagnose(struct failure_record *failure, const char *version)
{
    if (*best_diagnosis(failure)->id && strverscmp(version, CUDIAG_VERSION) > 0)
        return false;
    failure->causes = (struct diagnosis_list){0};
    diagnose(&failure->facts, &failure->causes);
    return true;
}

struct logged_record rediagnose_logged(struct logged_record logged, const char *version)
{
    struct failure_record failure = logged.typed->failure;
    const char *old_id = best_diagnosis(&failure)->id;
    struct json_writer causes = {0};

    if (!rediagnose(&failure, version))
        return logged;
    json_begin_array(&causes);
    EACH (cause, failure.causes)
        diagnosis_write(&causes, cause);
    json_end_array(&causes);

    const char *json = json_with_member(logged.json, "causes", json_written(&causes));
    if (*old_id && !text_equal(old_id, best_diagnosis(&failure)->id))
        json = json_with_text(json, "logged_as", old_id);
    return logged_record_from_line(json);
}
