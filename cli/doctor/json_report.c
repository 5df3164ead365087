#include "doctor/json_report.h"

#define WRITE_LIST(writer, name, type, list)         \
    do {                                             \
        json_begin_array(json_member(writer, name)); \
        EACH (item, list)                            \
            type##_write(writer, item);              \
        json_end_array(writer);                      \
    } while (0)

static void text_write(struct json_writer *writer, const char *const *text)
{
    json_write_text(writer, *text);
}

/* Unlike a log's failure, it may have no facts. */
static void problem_write(struct json_writer *writer, const struct failure_record *problem)
{
    json_begin_object(writer);
    json_write_text(json_member(writer, "type"), "failure");
    json_write_text(json_member(writer, "severity"), severity_name(problem->severity));
    WRITE_LIST(writer, "causes", diagnosis, problem->causes);
    if (problem->facts.present)
        snapshot_write(json_member(writer, "facts"), &problem->facts);
    json_end_object(writer);
}

static void checkup_write(struct json_writer *writer, const struct checkup *checkup)
{
    json_begin_object(writer);
    json_write_text(json_member(writer, "name"), checkup->installation->name);
    if (*checkup->installation->version)
        json_write_text(json_member(writer, "version"), checkup->installation->version);
    WRITE_LIST(writer, "passed", text, checkup->passed);
    WRITE_LIST(writer, "left_out", text, checkup->left_out);
    WRITE_LIST(writer, "problems", problem, checkup->problems);
    if (checkup->facts.present) {
        WRITE_LIST(writer, "libraries", library_file, checkup->facts.libraries);
        WRITE_LIST(writer, "copies", library_file, checkup->facts.copies);
        WRITE_LIST(writer, "gpus", gpu_info, checkup->facts.gpus);
        driver_info_write(json_member(writer, "driver"), &checkup->facts.driver);
    }
    json_end_object(writer);
}

const char *report_as_json(const struct checkups *checkups, const char *python, bool is_well)
{
    struct json_writer writer = {0};

    json_begin_object(&writer);
    json_write_text(json_member(&writer, "type"), "doctor");
    if (*python)
        json_write_text(json_member(&writer, "python"), python);
    WRITE_LIST(&writer, "frameworks", checkup, *checkups);
    json_write_flag(json_member(&writer, "ok"), is_well);
    json_end_object(&writer);
    return json_written(&writer);
}
