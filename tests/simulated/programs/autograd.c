/* Stands in for libtorch_cpu.so: the three functions of autograd that cudiag knows, and nodes laid out as PyTorch's. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#ifndef MEMBERS_OFFSET
#define MEMBERS_OFFSET 24
#endif

struct node {
    char base[MEMBERS_OFFSET];
    uint64_t sequence_number;
    uint64_t topological_number;
    char has_parent;
    uint64_t thread;
    void *kernel;
};

struct pass {
    void *context;
    struct node **nodes; /* and then NULL */
    void *final_kernel;
};

int cuCtxSetCurrent(void *context);
int cuLaunchKernel(void *kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **,
                   void **);

uint64_t draw_sequence_number(void) __asm__("_ZN2at15sequence_number17get_and_incrementEv");
uint64_t current_thread_id(void) __asm__("_ZN2at14RecordFunction15currentThreadIdEv");
void evaluate_function(void *engine, void *task, struct node *node) __asm__(
    "_ZN5torch8autograd6Engine17evaluate_functionERSt10shared_ptrINS0_9GraphTaskEEPNS0_4NodeERNS0_11InputBufferERKS"
    "2_INS0_10ReadyQueueEE");

uint64_t draw_sequence_number(void)
{
    static __thread uint64_t next;

    return next++;
}

uint64_t current_thread_id(void)
{
    static _Atomic uint64_t threads;
    static __thread uint64_t id;

    return id ? id : (id = ++threads);
}

static void launch(void *kernel)
{
    cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
}

void evaluate_function(void *engine, void *task, struct node *node)
{
    (void)engine;
    (void)task;
    launch(node->kernel);
}

/* The node that adds up a leaf's gradient draws no number. */
struct node *make_node(void *kernel, int is_leaf)
{
    struct node *node = calloc(1, sizeof *node);

    node->sequence_number = is_leaf ? UINT64_MAX : draw_sequence_number();
    node->thread = current_thread_id();
    node->kernel = kernel;
    return node;
}

static void *run_pass(void *argument)
{
    const struct pass *pass = argument;

    cuCtxSetCurrent(pass->context);
    for (struct node **node = pass->nodes; *node; node++)
        evaluate_function(NULL, NULL, *node);
    launch(pass->final_kernel);
    return NULL;
}

void backward(void *context, struct node **nodes, void *final_kernel)
{
    struct pass pass = {context, nodes, final_kernel};
    pthread_t thread;

    pthread_create(&thread, NULL, run_pass, &pass);
    pthread_join(thread, NULL);
}
