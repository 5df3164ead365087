/* A record's facts, parsed. A diagnosis is a pure function of these, whether they are live or from an old log.
 * Texts are never NULL, unknown numbers are JSON_UNKNOWN, and lists live in the arena. */
#pragma once

#include "checker/request.h"
#include "cuda/statuses.h"
#include "frameworks/frameworks.h"
#include "model/bridge.h"

#define LIST(type)                                            \
    struct {                                                  \
        type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        int count;                                            \
    }

struct call_fact {
    const char *name; /* without _v2; empty if there is no such call */
    const char *library;
    const char *callee;
    const char *kernel;
    const char *status_name; /* or else its number */
    int status;
    int cuda_status; /* as the driver numbers it, or NO_CUDA_STATUS */
    int64_t requested_bytes;
    const cJSON *args;
};

struct operand_fact {
    const char *name;
    const char *side;  /* where it should be */
    const char *place; /* where it is; empty if that is not known */
    const char *owner;
    const char *freed_by;
    const char *freed_at;
    int64_t bytes;
    int64_t device;
    int64_t offset;
    int64_t allocated;
    bool is_null;
    bool is_scalar;
};

/* A call with its operands looked up. */
struct operation_fact {
    struct call_fact call;
    const char *called_at;
    int64_t device;
    LIST(struct operand_fact) operands;
};

/* A handle or a stream. */
struct resource_fact {
    const char *value; /* empty if the call has none */
    const char *created_by;
    const char *destroyed_by;
    int64_t device;
};

struct launch_fact {
    bool failed;
    const char *kernel;
    int64_t grid[3];
    int64_t block[3];
    int64_t shared_bytes;
    int64_t most_threads;
    int64_t registers;
    int64_t static_shared_bytes;
    int64_t most_shared_bytes;
};

/* One of the architectures that a binary was built for. */
struct code_fact {
    bool is_ptx;
    int64_t architecture;
    const char *suffix;
    const char *ptx_version;
};

/* A thread that was in CUDA when its process died. */
struct thread_fact {
    int64_t id;
    const char *calls; /* as in "cudaMemcpy > cuMemcpyDtoH" */
    int64_t seconds;
};

struct trouble_fact {
    const char *path;
    const char *trouble; /* empty if there is none */
};

struct process_fact {
    int64_t pid;
    int64_t bytes;
    const char *name;
    const char *rank;
    bool is_self;
    bool is_parent;
    bool same_job;
    bool is_mps_client;
    bool is_mps_server;
};

struct gpu_fact {
    int64_t ordinal;
    const char *name;
    int64_t architecture;
    int64_t total;
    int64_t free;
    int64_t shared_per_block;
    int64_t ecc_errors;
    const char *uuid;
    const char *compute_mode;
    bool reaches_host;
    bool reaches_peers;
    bool under_mps;        /* the driver says that this process is a client */
    bool may_be_under_mps; /* or it is too old to say, and NVML shows MPS at work */
    bool pids_are_local;
    bool lists_processes;
    LIST(struct process_fact) processes; /* the largest first */
};

struct owner_fact {
    const char *path;
    int64_t device;
    int64_t bytes;
    int64_t largest;
};

/* A library that is loaded, or a copy that is not. */
struct file_fact {
    const char *path;
    const char *name;
    const char *package;
    const char *version;
    const char *reported_version;
    const char *via;
    const char *entry;
    int64_t toolkit;
    bool has_symbol;
};

struct load_fact {
    const char *name; /* empty if no load is to blame */
    const char *error;
    const char *needed_by;
    const char *library;
    const char *symbol;
    const char *symbol_version;
    const char *library_path;
    bool not_found;
    bool is_lookup;
};

struct kernel_fact {
    const char *name;
    const char *launched_by;
    const char *launched_at;
    int64_t launches;
    bool is_graph;
    const cJSON *graph_kernels;
    bool graph_has_more;
};

struct facts {
    bool foreseen; /* the call has not failed yet */
    bool checking; /* and it is CUDIAG_CHECK that asks */
    struct call_fact call;
    LIST(struct call_fact) inside;
    const struct request *request;   /* NULL unless the checker knows the call */
    struct operation_fact operation; /* the same call */
    struct resource_fact handle;
    struct resource_fact stream;
    struct launch_fact launch;
    const char *words; /* the library's own */
    const char *driver_words;
    struct {
        const char *holder;
        LIST(struct code_fact) code;
    } image;
    struct {
        int64_t value;
        int64_t index;
        int64_t count;
        bool is_sure;
    } info;
    struct {
        const char *operand;
        const char *value;
        int64_t row;
        int64_t column;
        int64_t matrix;
    } bad_number;
    int64_t device;
    struct load_fact load;
    LIST(struct load_fact) failed_loads;
    LIST(struct file_fact) libraries;
    LIST(struct file_fact) copies;
    LIST(struct gpu_fact) gpus;
    const struct gpu_fact *gpu; /* the one in use, or NULL */
    bool has_context;
    LIST(struct owner_fact) owners; /* the largest first */
    LIST(struct kernel_fact) kernels;
    bool more_kernels;
    const char *assertion;
    int64_t operations_checked;
    LIST(struct operation_fact) suspects;
    struct {
        const char *kernel;
        const char *function;
        const char *block;
        const char *thread;
        const char *excuse;
    } culprit;
    struct {
        const char *created_by;
        const char *created_at;
        int64_t count;
        int64_t bytes;
    } hoard;
    struct {
        const char *begun_by;
        const char *begun_at;
        const char *broken_by;
        bool same_thread;
    } capture;
    struct {
        int64_t ancestor;
        int64_t worker;
        const char *started_by;
        const char *started_at;
    } fork;
    struct {
        const char *version;
        int64_t cuda;
        int64_t status;
        int64_t lost_gpus;
        int64_t pci_gpus;
        bool device_files;
        bool kernel_module;
        const char *container;
    } driver;
    struct {
        int64_t address_space;
        int64_t address_space_used;
        int64_t open_files;
        int64_t descriptors_left;
        int64_t locked_memory;
    } limits;
    struct {
        struct trouble_fact control_device;
        struct trouble_fact uvm_device;
        struct trouble_fact jit_cache;
        int64_t shm_total;
        int64_t shm_free;
    } files;
    struct {
        bool happened;
        bool is_foreseen;
        bool was_from_outside;
        const char *signal;        /* empty if it is not known */
        const char *memory_killer; /* where it struck meanwhile, if it did */
        int64_t seconds_to_limit;
        LIST(struct thread_fact) threads;
        struct call_fact last_call;
    } death;
    const char *frameworks[FRAMEWORK_COUNT]; /* each one's version; NULL if it is not loaded */

    bool ledger_has_gaps;
    const cJSON *variables;
};

/* The result points into `json`. */
void facts_parse(const cJSON *json, struct facts *facts);
struct call_fact call_parse(const cJSON *json);

/* The innermost call that had this status, or a status of this family; NULL if none had. */
const struct call_fact *failed_with(const struct facts *facts, int cuda_status);
const struct call_fact *failed_with_one_of(const struct facts *facts, bool (*in_family)(int cuda_status));

/* Whether the driver or the runtime refused something inside the call. */
bool failed_inside_cuda(const struct facts *facts);

/* Whether the status is the one that a library gives for a null or destroyed handle. */
bool rejects_handle(const struct facts *facts);

/* Whether the call's handle was seen to be made, and not to be destroyed. */
bool handle_is_live(const struct facts *facts);

/* Whether the call is NVRTC's or nvJitLink's, which work without a driver. */
bool is_compiling(const struct facts *facts);

/* Whether the call is cuBLAS's, or of a library that rests on it. */
bool is_in_blas(const struct facts *facts);

/* The call that failed first. */
const struct call_fact *innermost_failure(const struct facts *facts);

/* NULL if CUDA has no such number for this process. */
const struct gpu_fact *gpu_numbered(const struct facts *facts, int64_t ordinal);

/* NULL if it is not set. */
const char *variable_in(const struct facts *facts, const char *name);
bool launches_block(const struct facts *facts);

/* Whether the process died by what it did itself, or by a signal that is not known. */
bool crashed(const struct facts *facts);

/* By its own word, or by its folder if it has not been called. */
bool driver_is_stub(const struct facts *facts);

bool uses(const struct facts *facts, enum framework framework);
const struct file_fact *loaded_library(const struct facts *facts, enum library library);
