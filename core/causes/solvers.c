/* The call was in order, but the numbers in its matrix were not. */
#include "causes/rules.h"

#include "base/text.h"

#include <inttypes.h>

/* In `meaning`, # stands for the value of `info`. The first row that fits wins. */
static const struct {
    char routines[64];
    char finding[48];
    char meaning[96];
    char fix[120];
} outcomes[] = {
    {"*potrf*", "not positive definite", "already its leading # by # part is not",
     "Add a little to the diagonal, or use float64. Check that it is symmetric, and free of NaN."},
    {"*getrf*,*gesv,*getri*,*matinv*,*sytrf*", "singular", "pivot # of its factorisation is exactly zero",
     "Look for a row that is zero or repeats others. Regularise it, or use least squares or a pseudo-inverse."},
    {"*trtri*,*potri*,*sytri*,*gelsBatched*", "singular",
     "element # on the diagonal of its triangular factor is exactly zero",
     "Look for a row or column that is zero or repeats others. Regularise it, or use a pseudo-inverse."},
    {"*syevj*,*heevj*,*gesvdj*", "one that it can't decompose", "the Jacobi sweeps did not converge",
     "Look for NaN or Inf in it first. Then scale it, or use float64, or allow more sweeps."},
    {"*syev*,*heev*,*geev*,*gesvd*", "one that it can't decompose", "the iteration did not converge",
     "Look for NaN or Inf in it first. Then scale it, or use float64."},
    {"*sygv*,*hegv*", "one that it can't decompose",
     "up to n, the iteration did not converge; above n, B is not positive definite",
     "Look for NaN or Inf first. Then add a little to the diagonal of B, or use float64."},
    {"*", "one that it can't handle", "the routine's documentation says what that means",
     "Look for NaN or Inf in it first."},
};

static const char *filled_in(const char *meaning, int64_t value)
{
    const char *text = "";

    for (const char *part; (part = text_split(&meaning, '#'));)
        text = text_format("%s%s%s", text, part, meaning ? text_format("%" PRId64, value) : "");
    return text;
}

static void explain_info(const struct facts *facts, struct causes *causes)
{
    size_t row = 0;

    while (!text_matches(facts->call.name, outcomes[row].routines))
        row++;

    enum confidence confidence = facts->info.is_sure ? CERTAIN : LIKELY;
    struct cause *cause = add_cause(
        causes, "bad-matrix", confidence, "%s given to %s is %s%s",
        facts->info.count > 1 ? text_format("matrix %" PRId64 " of the batch", facts->info.index) : "the matrix",
        facts->call.name, hedge(confidence), outcomes[row].finding);
    add_evidence(cause, "info", "%" PRId64 ": %s", facts->info.value,
                 filled_in(outcomes[row].meaning, facts->info.value));
    add_fix(cause, "%s", outcomes[row].fix);
    if (!text_equal(variable_in(facts, "CUDIAG_CHECK"), "1"))
        add_fix(cause, "CUDIAG_CHECK=1 gives the position of the first NaN or Inf.");
}

static void explain_number(const struct facts *facts, struct causes *causes)
{
    struct cause *cause = add_cause(causes, "bad-matrix", CERTAIN, "%s is being given %s in %s", facts->call.name,
                                    facts->bad_number.value, facts->bad_number.operand);

    add_evidence(
        cause, "first", "at row %" PRId64 ", column %" PRId64 "%s, counted from 0", facts->bad_number.row,
        facts->bad_number.column,
        facts->bad_number.matrix == JSON_UNKNOWN ? "" : text_format(" of matrix %" PRId64, facts->bad_number.matrix));
    if (uses(facts, PYTORCH) || uses(facts, JAX) || uses(facts, CUPY))
        add_evidence(cause, "", "that is as the solver sees it, and it may have been given your matrix transposed");
    add_fix(cause, "The fault is in what computed the matrix: look for a division by zero, an overflow, or a loss that "
                   "has diverged.");
}

/* A negative `info` is the status that another routine would have returned. */
static void explain_rejection(const struct facts *facts, struct causes *causes)
{
    struct facts as_if = *facts;

    as_if.call.status_name = api_value_name(ENUM_cusolverStatus, CUSOLVER_STATUS_INVALID_VALUE);
    bad_argument(&as_if, causes);
}

void bad_matrix(const struct facts *facts, struct causes *causes)
{
    if (*facts->bad_number.value)
        explain_number(facts, causes);
    else if (facts->info.value > 0)
        explain_info(facts, causes);
    else if (facts->info.count > 0)
        explain_rejection(facts, causes);
    else if (text_equal(facts->call.status_name, "CUSPARSE_STATUS_ZERO_PIVOT"))
        add_fix(add_cause(causes, "bad-matrix", CERTAIN, "%s found a zero or missing element on the matrix's diagonal",
                          facts->call.name),
                "Its argument `position` has the row. Reorder the matrix, or add a little to its diagonal.");
}
