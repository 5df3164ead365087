#include "track/plans.h"

#include "support/permanent.h"

#include <stdatomic.h>
#include <string.h>

/* NULL until a function is first asked about. */
static const struct plan *_Atomic plans[FUNCTION_COUNT];
static const struct plan no_plan;

/* Of threads that race here the first wins, so none needs to wait, and a fork can leave no lock behind. */
__attribute__((noinline)) static const struct plan *resolve_once(enum function function)
{
    struct plan plan;
    struct plan *kept = plan_resolve(&plan, function) ? permanent_allocate(sizeof plan) : NULL;
    const struct plan *resolved = kept ? memcpy(kept, &plan, sizeof plan) : &no_plan;
    const struct plan *earlier = NULL;

    return atomic_compare_exchange_strong(&plans[function], &earlier, resolved) ? resolved : earlier;
}

const struct plan *plan_of(enum function function)
{
    if (function >= FUNCTION_COUNT)
        return NULL;

    const struct plan *plan = atomic_load_explicit(&plans[function], memory_order_acquire);
    if (!plan)
        plan = resolve_once(function);
    return plan == &no_plan ? NULL : plan;
}
