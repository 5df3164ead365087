/* Follows a node of PyTorch's backward pass to the Python stack of the forward operation that made it. */
#pragma once

#include "track/objects.h"

/* While this thread evaluates a node whose forward stack is known, the id of that; otherwise NO_STACK. */
extern THREAD_LOCAL uint32_t autograd_forward_stack;

/* Whether this is the library of PyTorch that has the functions to wrap. */
bool autograd_is_in(const struct object *object);

/* For a function that such an object both defines and calls: what its calls should lead to instead, or NULL. */
void *autograd_wrapper(const void *function);
