/* The loader found the wrong copy of a library, or none. */
#include "causes/rules.h"

#include "base/text.h"
#include "cuda/libraries.h"

#include <string.h>

enum {
    NEARBY_SHOWN = 4
};

/* Each is NULL if there is none. */
struct copies {
    const struct file_fact *taken;
    const struct file_fact *good;
    bool was_loaded;
};

/* The loader reuses a library that it has, and otherwise takes the first on its path. */
static struct copies copies_of(const struct facts *facts, const char *name)
{
    struct copies copies = {0};

    EACH (library, facts->libraries) {
        if (!copies.taken && text_equal(library->name, name))
            copies = (struct copies){.taken = library, .was_loaded = true};
    }
    EACH (copy, facts->copies) {
        if (!text_equal(copy->name, name))
            continue;
        if (!copies.taken && !text_equal(copy->via, "nearby"))
            copies.taken = copy;
        if (!copies.good && copy->has_symbol)
            copies.good = copy;
    }
    /* If that one has the symbol, the loader went some way that we can't retrace, and we blame no file. */
    if (copies.taken && copies.taken->has_symbol)
        copies.taken = NULL;
    return copies;
}

static void advise_on_copies(struct cause *cause, const struct facts *facts, struct copies copies)
{
    const char *removal = copies.taken ? how_to_remove(facts, copies.taken) : NULL;
    const char *needer = base_name(facts->load.needed_by);

    if (copies.good && removal) {
        add_fix(cause, "%s", removal);
        add_fix(cause, "Or put %s before it.", directory_name(copies.good->path));
    } else if (copies.good && copies.taken && copies.was_loaded) {
        add_fix(cause, "Import what needs %s before whatever loaded the stale copy.", needer);
        add_fix(cause, "Or have the good copy loaded first: add %s to LD_PRELOAD.", copies.good->path);
    } else if (copies.good) {
        add_fix(cause, "Have the good copy loaded first: add %s to LD_PRELOAD.", copies.good->path);
    } else if (copies.taken && *copies.taken->package) {
        add_fix(cause,
                "Install the release that %s was built with: pip install --upgrade %s. pip check lists conflicts.",
                needer, text_between(copies.taken->package, "", "=="));
    } else {
        add_fix(cause, "Use a %s from the same CUDA release as %s, or a later one.",
                *facts->load.library ? facts->load.library : "library", needer);
    }
}

/* The library is guessed from the start of a symbol with no version. NVIDIA's public names have no underscore there, as
 * a program's cuda_add has, and __cudaRegisterLinkedBinary_* comes from the program's own device link. */
static bool is_programs_own(const struct load_fact *load)
{
    return !*load->symbol_version && !is_cuda_library(load->needed_by) &&
           text_matches(
               load->symbol,
               "__cudaRegisterLinkedBinary*,cuda_*,cublas_*,cusolver_*,cusparse_*,cudnn_*,cufft_*,curand_*,nccl_*");
}

void symbol_mismatch(const struct facts *facts, struct causes *causes)
{
    const struct load_fact *load = &facts->load;
    const char *wanted = *load->symbol ? load->symbol : load->symbol_version;

    /* A driver that lacks a symbol is too old, which no other copy mends. */
    if (!*wanted || !is_cuda_library(load->library) || is_library(load->library, LIBRARY_DRIVER) ||
        failed_inside_cuda(facts) || is_programs_own(load))
        return;

    /* Programs look symbols up just to see whether they are there, and libraries try loads that they can do without. */
    enum confidence confidence = load->is_lookup ? POSSIBLE : *facts->call.name ? LIKELY : CERTAIN;
    struct copies copies = copies_of(facts, load->library);
    const char *needer = base_name(load->needed_by);
    struct cause *cause = load->is_lookup
                              ? add_cause(causes, "library-mismatch", confidence, "%s is %stoo old for %s",
                                          load->library, hedge(confidence), needer)
                              : add_cause(causes, "library-mismatch", confidence,
                                          "%s%s can't load, because the %s that comes first is from another release",
                                          hedge(confidence), needer, load->library);

    if (copies.taken) {
        add_evidence(cause, "stale", "%s", file_title(copies.taken));
        add_evidence(cause, "", "lacks %s", wanted);
        add_evidence(cause, "", "%s %s", copies.was_loaded ? "was loaded earlier," : "comes",
                     file_origin(facts, copies.taken));
    }
    if (copies.good)
        add_evidence(cause, "good", "%s", file_title(copies.good));
    else
        add_evidence(cause, "good", "no copy that has %s was found", wanted);
    if (uses(facts, JAX) && !load->is_lookup)
        add_evidence(cause, "effect", "JAX will fail at the first operation that needs it, or quietly run on the CPU");
    advise_on_copies(cause, facts, copies);
}

static void list_names_tried(struct cause *cause, const struct facts *facts)
{
    const char *names = "";

    EACH (load, facts->failed_loads) {
        bool is_new = !text_matches(base_name(load->name), names);

        if (load->not_found && same_library(load->name, facts->load.library) && is_new)
            names = text_join(names, ",", base_name(load->name));
    }
    if (strchr(names, ','))
        add_evidence(cause, "tried", "%s", names);
}

/* Returns the copy that comes closest: one of the very name, or else the first. */
static const struct file_fact *list_other_copies(struct cause *cause, const struct facts *facts)
{
    const struct file_fact *closest = NULL;
    int shown = 0;

    for (int i = 0; i < facts->libraries.count + facts->copies.count; i++) {
        bool loaded = i < facts->libraries.count;
        const struct file_fact *copy =
            loaded ? &facts->libraries.items[i] : &facts->copies.items[i - facts->libraries.count];
        bool exact = text_equal(copy->name, facts->load.library);

        if (!same_library(copy->name, facts->load.library) || (!exact && !library_major(copy->name)))
            continue;
        if (!closest || (exact && !text_equal(closest->name, copy->name)))
            closest = copy;
        if (shown < NEARBY_SHOWN)
            add_evidence(cause, shown++ ? "" : "nearby", "%s%s", file_title(copy), loaded ? ", which is loaded" : "");
    }
    return closest;
}

static void advise_on_absence(struct cause *cause, const struct load_fact *load, const struct file_fact *closest,
                              bool by_path)
{
    bool exact = closest && text_equal(closest->name, load->library);

    if (!closest)
        add_fix(cause, "Install it: load the cluster's CUDA module, or install your framework with its CUDA packages.");
    else if (exact && by_path)
        add_fix(cause, "Correct the path that the program uses. There is a copy at %s.", closest->path);
    else if (exact)
        add_fix(cause, "Add %s to LD_LIBRARY_PATH, before the program starts.", directory_name(closest->path));
    else if (!library_major(load->library))
        add_fix(cause,
                "Only development packages have a name with no version. Load %s, or make that name a link to it.",
                closest->name);
    else
        add_fix(
            cause,
            "Another major version is no substitute. Install %s, or a build of the program for the one that you have.",
            load->library);
}

void library_missing(const struct facts *facts, struct causes *causes)
{
    const struct load_fact *load = &facts->load;

    if (!load->not_found || !is_cuda_library(load->library) || failed_inside_cuda(facts))
        return;

    bool asked_for = same_library(load->name, load->library);
    bool by_path = asked_for && strchr(load->name, '/');
    enum confidence confidence = *facts->call.name ? LIKELY : CERTAIN;
    struct cause *cause =
        add_cause(causes, "library-missing", confidence, "%s%s was not found%s",
                  confidence == CERTAIN ? "" : "it probably failed because ", by_path ? load->name : load->library,
                  asked_for ? "" : text_format(", and %s needs it", base_name(load->name)));
    list_names_tried(cause, facts);
    if (!by_path)
        add_evidence(cause, "sought", "in the RPATH and RUNPATH, the system's library folders, and LD_LIBRARY_PATH%s",
                     *load->library_path ? text_format("=%.300s", load->library_path)
                                         : ", which was not set at the start");
    advise_on_absence(cause, load, list_other_copies(cause, facts), by_path);
}
