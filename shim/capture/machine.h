/* Calls core/host with what only the live process knows. */
#pragma once

#include "host/gpus.h"
#include "host/helper_process.h"
#include "host/process.h"

/* The first record of this process's log. */
void capture_process(struct process_record *process);

/* Fills in `gpus`, `driver`, `variables` and `limits`. The texts point into `devices`. */
void capture_machine(struct snapshot *snapshot, const struct devices *devices);

/* Fills in `libraries`, `copies`, `frameworks` and `files`, and completes `load` as describe_libraries does. */
void capture_installation(struct snapshot *snapshot, uint64_t load_caller);

/* Once the driver has started. From then on, its variables are described as it read them. */
void remember_driver_variables(void);

/* False where this code is part of a program, so that there is no file of the library to run. */
bool find_helper_program(struct helper_program *program);
