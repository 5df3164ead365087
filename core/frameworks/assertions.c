#include "frameworks/assertions.h"

#include "base/text.h"
#include "frameworks/frames.h"
#include "frameworks/kernels.h"

#include <stdlib.h>
#include <string.h>

#define MEANING(summary, fix) ((struct assertion_meaning){summary, fix})

static void read_index(uint32_t index[3], const char *text)
{
    for (int axis = 0; axis < 3 && text; axis++)
        index[axis] = (uint32_t)strtoul(text_split(&text, ','), NULL, 10);
}

struct assertion parse_assertion(const char *line)
{
    const char *function = text_between(line, ": ", ": block: [");
    const char *place = text_between(line, "", ": ");
    const char *colon = strrchr(place, ':');
    struct assertion assertion = {.expression = function ? text_between(line, "Assertion `", "` failed") : NULL,
                                  .function = ""};

    if (function && !text_matches(function, "unknown,*operator()*,*lambda*"))
        assertion.function = function;
    source_place_init(&assertion.place)->file = colon ? text_slice(place, (size_t)(colon - place)) : place;
    assertion.place.line = colon ? strtoll(colon + 1, NULL, 10) : 0;
    read_index(assertion.block, text_between(line, ": block: [", "]"));
    read_index(assertion.thread, text_between(line, "], thread: [", "]"));
    return assertion;
}

const char *kernels_with_assertion(const struct assertion *assertion)
{
    static const struct {
        char file[24];
        char expression[32];
        char kernels[40];
    } lambdas[] = {
        {"ScatterGatherKernel.cu", "*scatter gather kernel*", "*_cuda_scatter_gather_internal_kernel*"},
        {"ScatterGatherKernel.cu", "*", "*_scatter_gather_elementwise_kernel*"},
        {"IndexKernel.cu", "*sizes[i]*", "*gpu_index_kernel*"},
        {"IndexKernel.cu", "*", "*index_elementwise_kernel*"},
        {"Loss.cu", "input_val*,target_val*", "*binary_cross_entropy_out_cuda*"},
    };

    if (*assertion->function || !strstr(assertion->place.file, "/ATen/"))
        return NULL;
    for (size_t i = 0; i < COUNT(lambdas); i++) {
        if (text_equal(base_name(assertion->place.file), lambdas[i].file) &&
            text_matches(assertion->expression, lambdas[i].expression))
            return lambdas[i].kernels;
    }
    return NULL;
}

bool kernel_may_have_assertion(const struct assertion *assertion, const char *kernel, bool is_of_library)
{
    const char *file = assertion->place.file;
    bool is_mangled = starts_with(kernel, "_Z");

    if (ends_with(file, ".py"))
        return !is_of_library && (*assertion->function ? !kernel_is_pytorchs(kernel) : !is_mangled);
    if (text_matches(file, "*/ATen/*.cu"))
        return !is_of_library && is_mangled;
    /* An extension may include PyTorch's headers, and make kernels of its templates. */
    return true;
}

/* The innermost line that is no plumbing. */
static const char *launching_source(const struct stack_trace *launch)
{
    struct program_frames frames = launch ? program_frames(launch, "") : (struct program_frames){0};

    if (frames.in_package.present)
        return frames.in_package.source;
    return frames.own.count > 0 ? frames.own.items[0].source : "";
}

static bool is_in_embedding(const struct stack_trace *launch)
{
    return launch && launch->python.count > 0 &&
           text_matches(launch->python.items[0].file, "*/torch/nn/functional.py") &&
           text_matches(launch->python.items[0].function, "embedding,embedding_bag");
}

static struct assertion_meaning of_embedding(const char *source)
{
    /* These are what models call their tables of positions. */
    if (text_matches(source, "*wpe(*,*position*(*,*pos_emb*(*"))
        return MEANING("an embedding of positions was given an index out of range",
                       "The sequence is probably longer than the model allows: truncate it, counting the tokens that "
                       "are generated too.");
    return MEANING("an embedding was given an index out of range",
                   "Each id must be from 0 to num_embeddings - 1: compare ids.min() and ids.max() with that. If ids "
                   "were added, resize the table.");
}

/* These have no frame of their own, so only the line's text tells them apart, and only if it has just one. */
static struct assertion_meaning of_gather_or_scatter(const char *source)
{
    bool has_one_hot = strstr(source, "one_hot(");
    bool has_gather = text_matches(source, "*.gather(*,*.take_along_dim(*");
    bool has_scatter = strstr(source, ".scatter");
    bool has_select = strstr(source, ".index_select(");
    const char *fix = "Each index must be from 0 to size(dim) - 1: compare index.min() and index.max() with that size.";

    if (has_one_hot + has_gather + has_scatter + has_select != 1)
        return MEANING("an index is out of range in a lookup, a gather or a scatter", fix);
    if (has_one_hot)
        return MEANING("one_hot was given a class out of range",
                       "Each class must be from 0 to num_classes - 1: compare the tensor's min() and max() with that.");
    return MEANING(text_format("%s was given an index out of range", has_gather    ? "a gather"
                                                                     : has_scatter ? "a scatter"
                                                                                   : "index_select"),
                   fix);
}

/* Inductor writes "index out of bounds: 0 <= tmp4 < 257", or a symbol for a size that varies. */
static struct assertion_meaning of_compiled_index(const char *assertion)
{
    const char *bound = text_between(strstr(assertion, "index out of bounds: "), " < ", "`");
    bool is_number = bound && *bound && !bound[strspn(bound, "0123456789")];

    return MEANING(is_number ? text_format("an index in compiled code is out of range for a size of %s", bound)
                             : "an index in compiled code is out of range",
                   text_format("Check the indices of the embeddings, gathers and labels in the compiled function%s. "
                               "Under TORCH_COMPILE_DISABLE=1 the origin is the very line.",
                               is_number ? text_format(": look for a dimension of %s", bound) : ""));
}

static struct assertion_meaning of_index(const char *assertion, const struct stack_trace *launch)
{
    const char *source = launching_source(launch);

    if (text_matches(assertion, "*/EmbeddingBag.cu:*embedding_idx*,*/EmbeddingBag.cu:*numRows*") ||
        (is_in_embedding(launch) && text_matches(assertion, "*index out of bounds*,*SelectDimSize*")))
        return of_embedding(source);
    if (strstr(assertion, "index < sizes[i]"))
        return MEANING("a tensor was indexed with a value out of range",
                       "Each index must be from -size to size - 1 in its dimension: compare its min() and max() with "
                       "the tensor's shape.");
    if (text_matches(assertion, "*index out of bounds*,*srcIndex < srcSelectDimSize*"))
        return of_gather_or_scatter(source);
    if (text_matches(assertion, "*dstIndex < dst*DimSize*"))
        return MEANING("index_add or index_reduce was given an index out of range",
                       "Each index must be from 0 to size(dim) - 1 of the tensor that is written to.");
    return MEANING(NULL, NULL);
}

struct assertion_meaning meaning_of_assertion(const char *assertion, const struct stack_trace *launch)
{
    if (strstr(assertion, "Assertion `index out of bounds: "))
        return of_compiled_index(assertion);
    if (text_matches(assertion, "*/ATen/* < n_classes*"))
        return MEANING("a class label is out of range for the loss",
                       "Each label must be from 0 to C - 1 for logits of C classes, or be ignore_index: compare "
                       "labels.min() and labels.max() with C.");
    if (strstr(assertion, "input_val >= zero"))
        return MEANING("binary cross-entropy was given a probability outside 0 to 1, or a NaN",
                       "Look for a NaN in the model's output. If it gives logits, use BCEWithLogitsLoss.");
    if (strstr(assertion, "target_val >= zero"))
        return MEANING("binary cross-entropy was given a target outside 0 to 1, or a NaN",
                       "Each target must be from 0 to 1: look for counts, for labels of -1 or 255, and for NaN.");
    if (strstr(assertion, "probability tensor contains"))
        return MEANING(
            "the probabilities to sample from have a NaN, an Inf or a negative value",
            "Check the logits: look for an overflow in float16, a temperature of 0, or a row that is all masked.");
    if (text_matches(assertion, "*invalid multinomial distribution*,*/MultinomialKernel.cu:*"))
        return MEANING(
            "the probabilities to sample from have a NaN, a negative value or no positive one",
            "Check the logits: look for an overflow in float16, or a filter that leaves a row with nothing.");
    return strstr(assertion, "/ATen/") ? of_index(assertion, launch) : MEANING(NULL, NULL);
}
