/* Turns cudiag's hooks off and on within one process, where two processes differ by more than they cost. A stub that is
 * off jumps straight to its target. */
#include "intercept/bindings.h"

#include <string.h>

void switch_cudiag(struct binding *table, const char *state);

static bool is_off(const struct binding *binding, const char *state)
{
    const enum role role = binding->meaning.role;

    if (strcmp(state, "without-getters") == 0)
        return role_is_kept_only_on_failure(role);
    if (strcmp(state, "one-layer") == 0)
        return role == ROLE_ASKS_FOR_LAUNCH;
    return strcmp(state, "off") == 0;
}

void switch_cudiag(struct binding *table, const char *state)
{
    static const void *entries[STUB_COUNT];

    for (int i = 1; i < STUB_COUNT && table[i].entry; i++) {
        if (entries[i]) {
            table[i].entry = entries[i];
            entries[i] = NULL;
        }
        if (table[i].prepared && table[i].entry != table[i].target && is_off(&table[i], state)) {
            entries[i] = table[i].entry;
            table[i].entry = table[i].target;
        }
    }
}
