#include "support/unloading.h"

#include "support/lock.h"

enum {
    WAIT_MILLISECONDS = 1000
};

static _Atomic int unloaders;
static _Atomic uint32_t visitors;

void unloading_begin(void)
{
    unloaders++;
    wait_for_zero(&visitors, WAIT_MILLISECONDS);
}

void unloading_end(void)
{
    unloaders--;
}

bool unloading_put_off(void)
{
    visitors++;
    if (unloaders == 0)
        return true;
    visitors--;
    return false;
}

void unloading_allow(void)
{
    visitors--;
}

/* A dlclose that the fork cut short has left the list of objects wrong, so that one goes on counting. */
void unloading_after_fork(void)
{
    visitors = 0;
}
