/* What stands behind each stub. */
#pragma once

#include "cuda/roles.h"
#include "intercept/thunk.h"
#include "track/objects.h"

enum follow_up {
    FOLLOW_NOTHING,
    FOLLOW_OPERATION, /* it is kept, if it has launched something */
    FOLLOW_LAUNCH,
    FOLLOW_LEDGER, /* for another ledger */
    FOLLOW_FULLY
};

struct binding {
    const void *_Atomic entry; /* where its stub jumps: the thunk, a fast path, or its target */
    void *_Atomic target;
    void **slot; /* the JUMP_SLOT that it serves, or NULL if it serves everyone who has the function's address */
    struct object *library;
    /* These four are copied to each call's record, where they lie in the same order. */
    uint16_t function; /* the row for the release that is loaded */
    struct meaning meaning;
    bool per_thread;
    bool old_runtime;
    uint16_t newest_row; /* which function this is; NO_FUNCTION for a hook */
    uint16_t next;       /* another binding of the same function */
    uint8_t hook;
    uint8_t stack_words;
    _Atomic bool prepared;
    _Atomic bool lazy; /* `target` is still the caller's PLT */
    bool unused;
    bool new_release; /* newer than the tables */
    bool has_status;
    bool returns_floats;
    bool traced;
    bool has_prelude;  /* there is more to do before a call than to record it */
    uint8_t follow_up; /* and after one that succeeds */
    bool has_operands;
    bool has_outcome; /* a solver's `info` */
    bool checked;     /* before each call */
};

_Static_assert(sizeof(struct binding) == BINDING_SIZE, "");

extern struct binding bindings[STUB_COUNT];

/* A stub for the function, slot and target in `wanted`; the target itself if the stubs have run out, or the wait for
 * their lock. Hazard: a stub for each slot makes pointers to one function unequal. So only JUMP_SLOTs, whose value no
 * program sees, have their own. */
void *binding_stub(const struct binding *wanted);

/* The binding behind a stub; NULL for any other address. */
struct binding *binding_at(const void *address);

/* Works out how to pass calls on and what they mean. Put off until the first call, since most never come. A lazy
 * binding must wait until that call has shown which release it leads to. Once prepared, a binding does not change. */
void binding_prepare(struct binding *binding);

/* Meanwhile each call has a copy of its own, in `room`, which supposes the newest release. */
const struct binding *binding_stand_in(const struct binding *binding, struct binding *room);

/* Hazard: the loader overwrites a lazy slot during the first call. This learns the target, and puts the stub back. */
void binding_take_back(struct binding *binding);

/* Hazard: reloading a library uses up the stubs. This frees those whose slot or target was in `object`. */
void bindings_release(const struct object *object);

void bindings_after_fork(void);
