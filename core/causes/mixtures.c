/* Files that must come from one release have loaded, or tried to, from two. */
#include "causes/rules.h"

#include "base/text.h"
#include "cuda/libraries.h"

#include <string.h>

static const struct file_fact *companion_of(const struct facts *facts, const struct file_fact *cublas)
{
    EACH (library, facts->libraries) {
        if (is_library(library->name, LIBRARY_CUBLASLT) && library_major(library->name) == library_major(cublas->name))
            return library;
    }
    return NULL;
}

static const char *how_to_reunite(const struct facts *facts, const struct file_fact *leader,
                                  const struct file_fact *companion, const char *title)
{
    const char *folder = directory_name(leader->path);
    const char *removal =
        how_to_remove(facts, companion) ? how_to_remove(facts, companion) : how_to_remove(facts, leader);

    if (text_equal(folder, directory_name(companion->path)))
        return text_format("Install %s in %s again.", title, folder);
    return removal ? removal : text_format("Put %s first in LD_LIBRARY_PATH.", folder);
}

/* A wheel's version has a fourth number that a file's name lacks. */
static bool releases_differ(const struct file_fact *one, const struct file_fact *other)
{
    return *one->version && *other->version &&
           !starts_with(text_format("%s.", one->version), text_format("%s.", other->version)) &&
           !starts_with(text_format("%s.", other->version), text_format("%s.", one->version));
}

/* cuBLAS calls into cuBLASLt through interfaces that change between releases, so a mixed pair rejects valid calls.
 * Asked for its version, it gives cuBLASLt's, so only their packages or files tell them apart. */
void releases_mismatch(const struct facts *facts, struct causes *causes)
{
    const struct file_fact *cublas = loaded_library(facts, LIBRARY_CUBLAS);
    const struct file_fact *companion = cublas ? companion_of(facts, cublas) : NULL;

    if (!companion || facts->foreseen || !is_in_blas(facts) || !releases_differ(cublas, companion))
        return;
    if (failed_inside_cuda(facts) || (rejects_handle(facts) && !handle_is_live(facts)))
        return;

    struct cause *cause = add_cause(causes, "library-mismatch", LIKELY,
                                    "%s probably failed because cuBLAS %s is running with cuBLASLt %s",
                                    facts->call.name, cublas->version, companion->version);

    add_evidence(cause, "cuBLAS", "%s", file_title(cublas));
    add_evidence(cause, "", "%s", file_origin(facts, cublas));
    add_evidence(cause, "cuBLASLt", "%s", file_title(companion));
    add_evidence(cause, "", "%s", file_origin(facts, companion));
    add_fix(cause, "Both must come from one release. %s", how_to_reunite(facts, cublas, companion, "cuBLAS"));
}

static bool is_stranger(const struct file_fact *part, const struct file_fact *front)
{
    if (!is_part_of(part->name, LIBRARY_CUDNN) || library_major(part->name) != library_major(front->name))
        return false;
    if (*part->version && *front->version)
        return releases_differ(part, front);
    return !text_equal(directory_name(part->path), directory_name(front->path));
}

/* cuDNN tries once to load each part, and then goes on without it. */
static const struct load_fact *part_that_would_not_load(const struct facts *facts)
{
    EACH (load, facts->failed_loads) {
        if (!load->is_lookup && is_part_of(load->name, LIBRARY_CUDNN) && strstr(load->error, "symbol") &&
            strstr(load->error, "cudnn"))
            return load;
    }
    return NULL;
}

/* A colon or a semicolon separates its entries. */
static bool is_in_library_path(const struct facts *facts, const char *folder)
{
    const char *list = variable_in(facts, "LD_LIBRARY_PATH");

    for (const char *part; (part = text_split(&list, ':'));) {
        if (strstr(text_format(";%s;", part), text_format(";%s;", folder)))
            return true;
    }
    return false;
}

static struct file_fact file_that_failed(const struct facts *facts, const struct load_fact *load)
{
    const char *path = text_between(load->error, "", ": ");
    bool by_variable = is_in_library_path(facts, directory_name(path));

    return (struct file_fact){
        path, base_name(path), "", "", "", by_variable ? "LD_LIBRARY_PATH" : "", directory_name(path), 0, false};
}

void cudnn_parts_mismatch(const struct facts *facts, struct causes *causes)
{
    const struct file_fact *front = loaded_library(facts, LIBRARY_CUDNN);
    const struct load_fact *load = part_that_would_not_load(facts);
    bool is_proved =
        ends_with(facts->call.status_name, "VERSION_MISMATCH") && !strstr(facts->call.status_name, "SERIALIZATION");
    bool in_cudnn =
        *facts->call.name ? text_equal(facts->call.library, "cudnn") : is_part_of(facts->load.name, LIBRARY_CUDNN);
    struct file_fact failed = load ? file_that_failed(facts, load) : (struct file_fact){0};

    if (!front || !in_cudnn || failed_inside_cuda(facts) || strstr(facts->call.status_name, "BAD_PARAM"))
        return;

    const struct file_fact *stranger = load && is_stranger(&failed, front) ? &failed : NULL;
    EACH (library, facts->libraries) {
        if (!stranger && is_stranger(library, front) && (is_proved || load || releases_differ(library, front)))
            stranger = library;
    }
    if (!stranger && !is_proved)
        return;

    enum confidence confidence = is_proved || !*facts->call.name ? CERTAIN : LIKELY;
    struct cause *cause = add_cause(causes, "library-mismatch", confidence,
                                    "%s %sfailed because cuDNN's parts are from different releases",
                                    *facts->call.name ? facts->call.name : "a load", hedge(confidence));
    add_evidence(cause, "cuDNN", "%s", file_title(front));
    if (!stranger) {
        add_fix(cause, "Remove every libcudnn* from %s, and install one release.", directory_name(front->path));
        return;
    }
    add_evidence(cause, "part", "%s%s", file_title(stranger), stranger == &failed ? ", which would not load" : "");
    add_evidence(cause, "", "%s", file_origin(facts, stranger));
    add_fix(cause, "All must come from one release. %s", how_to_reunite(facts, front, stranger, "cuDNN"));
}
