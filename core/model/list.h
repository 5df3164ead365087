/* Lists that grow in the arena. One that is all zero is empty. */
#pragma once

#include "base/base.h"

/* Declares struct name_list, and name_append for APPEND. */
#define DECLARE_LIST(name, type)                                                        \
    struct name##_list {                                                                \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                           \
        int count;                                                                      \
        int capacity;                                                                   \
        bool present;   /* an optional list is written, even if it is empty */          \
        bool lost_item; /* memory ran out, and no record with this list is written */   \
        type spare;     /* what APPEND gives then, so that its caller needs no check */ \
    };                                                                                  \
    type *name##_append(struct name##_list *list) /* NOLINT(bugprone-macro-parentheses) */

/* Defines name_append. `initialise` is a statement that makes `*item` unknown. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type */
#define DEFINE_APPEND(name, type, initialise)                                                  \
    type *name##_append(struct name##_list *list)                                              \
    {                                                                                          \
        type *items = list_make_room(list->items, list->count, &list->capacity, sizeof(type)); \
        type *item = items ? &items[list->count++] : &list->spare;                             \
                                                                                               \
        list->items = items ? items : list->items;                                             \
        list->lost_item |= !items;                                                             \
        list->present = true;                                                                  \
        initialise;                                                                            \
        return item;                                                                           \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* A new last item with every field unknown; never NULL. It may move the items before it. */
#define APPEND(name, list) name##_append(&(list))

/* An empty list's items are NULL, to which C lets nothing be added. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here */
#define EACH_TO_CHANGE(item, list) \
    for (__typeof__(*(list).items) *item = (list).items; item && item < (list).items + (list).count; item++)
#define EACH(item, list) \
    for (const __typeof__(*(list).items) *item = (list).items; item && item < (list).items + (list).count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* `items`, or a larger copy if they fill their capacity; NULL if memory ran out. */
void *list_make_room(void *items, int count, int *capacity, size_t item_size);
