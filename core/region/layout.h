/* Everything that is recorded, in one region that follows no pointer of its own, so that another process can decode
 * it. Only the pages that are touched take memory. A page is touched by a read too, so readers go by the counts.
 * region/ring.h says what a stamp is. */
#pragma once

#include "checker/request.h"
#include "cuda/abi.h"
#include "cuda/roles.h"
#include "region/crash_record.h"
#include "region/extents.h"
#include "region/growth.h"
#include "region/progress.h"
#include "region/stack_store.h"
#include "region/trace_queue.h"

#include <limits.h>

enum {
    REGION_VERSION = 6,
    MOST_DEVICES = 64,
    MOST_THREADS = 256,
    MOST_DEPTH = 16,
    MOST_GETTERS = 4,
    MOST_INSIDE = 6,
    MOST_ACCOUNTS = 512,
    MOST_CAPTURES = 16,
    MOST_MAPPED_OBJECTS = 2048,
    MOST_ENTRIES = 1 << 20,
    BUCKETS_PER_ENTRY = 4, /* in a large ledger each link of a chain is a cache miss */
    RECENT_ENTRIES = 16,
    CALL_RING = 64,
    LAUNCH_RING = 2048, /* the driver lets a thread get about half as far ahead of the GPU */
    CAPTURED_RING = 1 << 16,
    OPERATION_RING = 128,
    OUTCOME_RING = 4,
    VOUCHED_RING = 8,
    FREE_RING = 256,
    GRAPH_RING = 256,
    DRIVER_LOG_RING = 16,
    LOAD_RING = 32,
    REGISTRATION_RING = 1 << 18,
    MOST_GRAPH_KERNELS = 48,
    MOST_LAUNCH_POINTERS = 7,
    RECORDED_STACK_WORDS = 28,
    LONGEST_ERROR_TEXT = 4 * KIB,
    LONGEST_NAME = 256,
    LAUNCHES_PER_TURN = 1 << 16,
    SMALLEST_PAGE = 4 * KIB,
    NO_DEVICE = -1,
};

enum call_state {
    CALL_EMPTY,
    CALL_IN_FLIGHT,
    CALL_RETURNED,
    CALL_ABANDONED,
    CALL_MARK
};

struct call {
    uint64_t sequence; /* within its thread; the stamp */
    int64_t time;
    uint64_t epoch; /* when it began */
    uint64_t return_address;
    uint64_t caller;    /* an address in the object that called; a tail call returns to another */
    uint64_t callee;    /* or the caller's PLT, until a first call returns */
    uint64_t result[2]; /* the status, or the result as the ABI returns it */
    uint64_t output;    /* what it created, if its role has a starred operand */
    uint16_t function;
    struct meaning meaning;
    bool per_thread;  /* stream 0 means this thread's own */
    bool old_runtime; /* statuses are numbered as before CUDA 10.1 */
    uint8_t state;
    uint8_t depth;
    union {
        uint64_t words[REGISTER_WORDS + RECORDED_STACK_WORDS];
        char mark[LONGEST_NAME];
    };
};

struct traced_call {
    _Alignas(64) int64_t end_time;
    int64_t device_bytes;
    uint64_t bytes_added; /* the count, with this call */
    const void *caller;   /* these two are the shim's objects, and mean nothing to another process */
    const void *callee;
    uint32_t kernel_name;
    int thread;
    struct call call; /* of its words, only those that its function takes */
};

/* A getter in flight. It gets a record only if it fails, or a call inside it does get one. */
struct getter {
    uint64_t frame;
    uint64_t return_address;
    uint16_t function;
    struct meaning meaning;
    uint64_t words[INTEGER_REGISTERS];
};

struct launch {
    uint64_t order;  /* among the launches of all threads; the stamp */
    uint64_t kernel; /* or a graph */
    uint64_t stream;
    uint64_t epoch;
    uint64_t launched_at;
    uint32_t parameter_hash;
    uint32_t grid_x; /* 0 if the geometry is not known */
    uint16_t grid_y;
    uint16_t grid_z;
    uint16_t block_threads;
    uint16_t outermost; /* the function that the program called there */
    int16_t device;
    bool is_graph;
    uint8_t pointer_count;
    uint32_t stack; /* as region/stacks.h reads it */

    /* The first arguments that look like addresses. They have a cache line to themselves, which most launches leave
     * alone. */
    uint64_t pointers[MOST_LAUNCH_POINTERS];
    uint8_t pointer_places[MOST_LAUNCH_POINTERS]; /* among all its arguments, from 0 */
};

/* A launch that went into a graph. */
struct captured_launch {
    uint64_t stamp;
    uint64_t capture; /* the driver's id for it, which is never used again */
    uint64_t graph;
    uint64_t not_before; /* no launch of its capture has a lower number */
    struct launch launch;
};

/* The beginning of CUlaunchConfig, and of the runtime's counterpart. */
struct geometry {
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t shared_bytes;
    uint64_t stream;
};

struct failed_launch {
    uint64_t inside_call; /* the sequence of the outermost call; the stamp */
    uint64_t kernel;      /* or the host function that stands for it */
    bool is_measured;
    struct geometry geometry;
};

/* A library call that launched kernels, kept so that its operands can be checked if one of them faults. */
struct pending_call {
    uint64_t order; /* of its last launch; the stamp */
    int thread;
    struct call call;
    struct launch last_launch;
    union {
        struct matmul matmul;
        struct extents extents; /* for ROLE_HAS_EXTENTS */
    };
};

/* The ints on the device in which a solver leaves its `info`. */
struct outcome {
    uint64_t address; /* 0 once they are of no more interest */
    int64_t count;
    int64_t largest; /* that any of them can be; 0 if the call broke a constraint, and they can only be negative */
    uint64_t own_launches; /* the thread's, when the solver was called */
    struct call call;
};

/* A copy from the device that bears on an outcome. */
struct copy_back {
    uint64_t destination; /* 0 if there is none */
    uint64_t source;
    uint64_t bytes;
    uint64_t stream;
    bool arrived;
};

/* Device memory that the driver has vouched for, under CUDIAG_CHECK. It stands until the epoch rises. */
struct vouched {
    uint64_t block; /* that was asked about: the rest of the range may not be mapped */
    uint64_t start;
    uint64_t size;
    uint64_t epoch;
    int device;
};

struct thread {
    /* What every call touches shares a cache line. */
    int depth;
    int getter_count;
    uint32_t next_slot;
    int inside_count;
    int64_t allocated; /* on a device, within the outermost call */
    bool has_launched; /* likewise */
    bool context_known;
    int device;
    uint64_t sequence;
    uint64_t succeeded_epoch;
    uint64_t launch_count;
    uint64_t own_launches; /* those that no library made for the program */

    struct {
        uint64_t frame;
        uint32_t slot;
    } open[MOST_DEPTH];
    uint64_t launch_order; /* of the latest */
    struct stack_notes stack_notes;
    uint64_t getters_begun;
    struct getter getters[MOST_GETTERS];
    _Atomic bool taken;
    _Atomic uint8_t
        reporting_severity; /* an enum severity, from when its outermost call fails until that is logged or deferred */
    int id;
    int last_runtime_status;
    uint64_t context;
    uint64_t solved_at_launch; /* the count, after the last call that had an outcome */
    uint64_t operation_count;
    uint64_t outcome_count;
    uint64_t nccl_text_before;               /* a hash of its last error, when the outermost call began */
    uint64_t cudnn_text_call;                /* the sequence of the call that they are about */
    uint32_t recent_entries[RECENT_ENTRIES]; /* in the ledger, of handles and kernels */
    uint32_t vouched_count;
    struct vouched vouched[VOUCHED_RING];

    struct poll poll;
    struct copy_back copy_back;
    struct failed_launch failed_launch;
    uint64_t progress_epoch[MOST_DEVICES]; /* of the last allocation or launch */
    struct call inside[MOST_INSIDE];       /* what failed within the outermost call */
    struct call calls[CALL_RING];
    struct launch launches[LAUNCH_RING];
    struct pending_call operations[OPERATION_RING];
    struct outcome outcomes[OUTCOME_RING];
    struct unwinding unwindings[RECENT_UNWINDINGS];
    char cudnn_text[LONGEST_ERROR_TEXT];   /* taken from cuDNN, and not yet handed on to the program */
} __attribute__((aligned(SMALLEST_PAGE))); /* so that all before the rings is on the page that taking it writes */

enum entry_kind {
    ENTRY_UNUSED,
    ENTRY_MEMORY,
    ENTRY_PHYSICAL,
    ENTRY_MAPPING,
    ENTRY_RESERVATION, /* as a mapping, with no physical memory */
    ENTRY_MODULE,
    ENTRY_KERNEL,
    ENTRY_STREAM,
    ENTRY_HANDLE,
    ENTRY_POOL
};

struct entry {
    uint64_t key;
    uint32_t next;
    uint8_t kind;
    union {
        struct {
            int64_t bytes;
            uint64_t context;
            uint64_t epoch;
            uint16_t account;
            uint16_t growth_site;
            uint32_t references;
        } memory;
        struct {
            int64_t bytes;
            uint64_t physical;
            uint64_t epoch;
        } mapping;
        struct {
            uint64_t image;
        } module;
        struct {
            int place;
        } pool;
        struct {
            uint64_t module;
            uint64_t alias_of;
            uint64_t function;   /* the handle of its loaded code, which may be its own; 0 if that is not known */
            uint32_t generation; /* the region's, when it became that alias */
            uint32_t name;
            uint16_t named_by;
        } kernel;
        struct {
            uint64_t synchronised_epoch;
            uint16_t created_by;
            uint16_t destroyed_by;
            int16_t device;
        } stream;
        struct {
            uint64_t stream;
            uint64_t created_at;
            uint64_t pointer_mode_epoch;
            uint32_t kibibytes; /* that its creation took on the device */
            uint16_t created_by;
            uint16_t destroyed_by;
            int16_t device;
            uint8_t pointer_mode;
            bool is_inner; /* a library made it for itself */
        } handle;
    };
};

/* Memory that is on no one GPU is booked to these, in place of a device. */
enum {
    PLACE_PINNED = -2,
    PLACE_MANAGED = -3
};

struct account {
    uint32_t owner; /* a name: the object's path */
    int32_t object;
    int32_t place;
    int64_t bytes;
    int64_t largest; /* of the allocations made since it was last empty */
};

/* Device memory that has been given back. */
struct freed {
    uint64_t freed_epoch; /* the stamp */
    uint64_t address;
    int64_t bytes;
    uint64_t allocated_epoch;
    uint64_t freed_at;
    uint64_t context;
    uint16_t account;
    uint16_t freed_by;
    int16_t place;
};

/* A graph that is ready to launch, and the different kernels in it. */
struct graph {
    uint64_t stamp;
    uint64_t executable;
    uint64_t epoch;   /* when it was instantiated */
    uint64_t capture; /* that it was made from, or 0; its launches lie among those with these numbers */
    uint64_t captured_first;
    uint64_t captured_end;
    int count;
    bool more;
    uint64_t kernels[MOST_GRAPH_KERNELS];
};

struct driver_message {
    uint64_t stamp; /* one more than its number */
    uint64_t epoch;
    int64_t time;
    uint64_t inside_call; /* the sequence of the outermost call, or 0 */
    int thread;
    char text[LONGEST_NAME];
};

struct capture {
    bool running;
    int thread;
    int mode;
    uint64_t stream;
    uint64_t begun_at;
    uint16_t begun_by;
    uint16_t broken_by;
};

struct load {
    uint64_t stamp;
    uint32_t number;
    bool superseded; /* another name for the library has loaded since */
    int thread;
    bool is_lookup;
    bool found_no_file;
    uint64_t inside_call; /* the sequence of the outermost CUDA call, or 0 */
    uint64_t caller;
    char name[1 * KIB];
    char error[2 * KIB];
};

struct mapped_object {
    uint64_t base;
    uint64_t start;
    uint64_t end; /* 0 once it is unloaded */
    uint32_t path;
    uint32_t name;
};

enum ending_kind {
    NOT_ENDED,
    ENDED_BY_EXIT,
    ENDED_BY_ABORT,
    ENDED_BY_EXEC
};

/* A kernel as the runtime knows it. PyTorch registers tens of thousands as it loads, and one is looked up only when its
 * code is refused, so they are listed and not indexed. */
struct registration {
    uint64_t host_function;
    uint64_t module;
};

struct region {
    char magic[8];
    uint32_t version;
    uint32_t function_count; /* with the size, it tells one build's regions from another's */
    uint64_t size;
    int pid;

    /* Orders events between threads. It rises only at slow events, so that a launch merely reads it. */
    _Atomic uint64_t epoch;
    _Atomic int captures_running;
    _Atomic bool faulted;
    _Atomic bool is_dumping; /* the GPU has faulted, and the driver has yet to say so */
    _Atomic bool reads_parameters;
    _Atomic bool hashes_parameters;
    _Atomic uint32_t kernel_generation; /* rises when a kernel's handle comes to mean another */

    /* The order with which the latest turn at launching began. Threads that take turns write it, so it lies apart. */
    _Alignas(64) _Atomic uint64_t launch_turn;

    _Alignas(64) uint64_t synchronised_epoch[MOST_DEVICES];
    int64_t device_bytes;
    uint64_t communicator_epoch;    /* when NCCL last made one */
    uint64_t nccl_text_at_creation; /* a hash of its last error, just before that */
    bool reaches_peers[MOST_DEVICES];
    _Atomic bool edits_graphs; /* so a graph may have other kernels or arguments than were captured */
    bool incomplete;           /* a table was full, or CUDA was in use before the shim came */
    uint64_t mark_stamp;
    char mark[LONGEST_NAME];
    char assertion[2 * KIB];
    struct capture captures[MOST_CAPTURES];

    /* For a reader in another process. */
    uint8_t ending;
    struct {
        uint64_t epoch; /* of the failure; UINT64_MAX if it was printed as the process ended; 0 if there is none */
        int64_t time;   /* monotonic */
        int thread;
    } last_printed;
    uint64_t exec_epoch; /* when it last tried to become another program */
    char log_path[PATH_MAX];
    struct crash_record crash;
    struct progress progress;

    /* How much of each table is in use. All so far lies on pages that are written when the region is made. */
    struct trace_counts trace;
    uint32_t object_count;
    uint32_t account_count;
    uint32_t load_count;
    uint32_t graph_count;
    uint64_t registration_count;
    _Atomic uint64_t captured_count;
    uint64_t freed_count;
    uint64_t freed_forgotten; /* the count, when their addresses were last open to reuse behind our back */
    _Atomic uint64_t driver_message_count;
    _Atomic uint32_t threads_used;
    uint32_t names_used;
    uint32_t entries_used;
    uint32_t first_unused;
    uint32_t bucket_bits;

    char fixed_facts[160 * KIB]; /* facts that never change, as a JSON object; only under `cudiag run` */
    struct traced_call traced_calls[TRACE_QUEUE];
    char crash_mappings[2 * MIB];
    struct mapped_object objects[MOST_MAPPED_OBJECTS];
    struct account accounts[MOST_ACCOUNTS];
    struct growth growth;
    struct load loads[LOAD_RING];
    struct freed freed[FREE_RING];
    struct graph graphs[GRAPH_RING];
    struct registration registrations[REGISTRATION_RING]; /* only the process itself reads these */
    struct captured_launch captured[CAPTURED_RING];
    struct driver_message driver_messages[DRIVER_LOG_RING];
    struct collective_tables collectives;
    struct thread threads[MOST_THREADS];
    struct stack_store stacks;
    char names[4 * MIB];
    uint32_t buckets[MOST_ENTRIES * BUCKETS_PER_ENTRY];
    struct entry entries[MOST_ENTRIES + 1]; /* number 0 means none */
};
