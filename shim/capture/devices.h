/* The GPUs, as NVML and the driver describe them. Neither is asked anything that makes a context or waits for work. */
#pragma once

#include "model/json.h"
#include "track/region.h"

enum {
    MOST_GPUS = 32,
    MOST_PROCESSES = 64,
    UNKNOWN = -1
};

struct gpu_process {
    int pid;
    bool is_mps_client;
    int64_t bytes;
};

struct gpu {
    int ordinal;      /* CUDA's number for it; NO_DEVICE if this process can't see it, or the driver has not started */
    int architecture; /* as in 90; 0 if unknown */
    int64_t total;
    int64_t free;
    int64_t tracked;      /* what the ledger held when `free` was read */
    int shared_per_block; /* the most that a kernel can ask for; 0 if unknown */
    int compute_mode;     /* as NVML numbers them */
    int64_t ecc_errors;   /* uncorrected, since the driver was loaded */
    int under_mps;        /* 1 or 0; UNKNOWN if the driver is too old to say */
    bool reaches_host;    /* memory that was not pinned */
    char uuid[96];
    char name[96];
    int process_count; /* UNKNOWN if they can't be listed */
    struct gpu_process processes[MOST_PROCESSES];
};

struct devices {
    bool sampled;
    int count;
    int lost; /* GPUs that have fallen off the bus */
    char kernel_driver[80];
    char nvml_missing[256];
    struct gpu gpus[MOST_GPUS];
};

/* Once the driver has started. */
void devices_remember(void);

/* NVML takes a process and some milliseconds, so it is left out unless `with_nvml`. */
void devices_sample(struct devices *devices, const struct thread *thread, bool with_nvml);

/* Corrects an earlier sample by what this process has allocated and freed since. */
void devices_bring_forward(struct devices *devices);

/* Asks the driver, if this thread has a context in which that is safe. */
bool device_memory_now(const struct thread *thread, int64_t *free, int64_t *total);

/* The highest of the GPUs that this process can use, or 0. */
int devices_newest_architecture(void);

bool device_reaches_host(int ordinal);

/* As in 90, or 0. */
int device_architecture(int ordinal);

cJSON *describe_devices(const struct devices *devices);
