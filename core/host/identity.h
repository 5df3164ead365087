/* Which job, and which rank of it, a process is. */
#pragma once

#include "host/environment.h"
#include "model/model.h"

/* Fills in the job and the rank. A NULL `environment` is this process's. */
void read_identity(struct process_record *process, const struct environment *environment);

/* The same for all the ranks that were started together; empty if nothing says. */
const char *launch_identifier(const struct environment *environment);

/* The first record of this process's log. `python` is the interpreter's version, or NULL. */
void describe_own_process(struct process_record *process, const char *program, const char *python);

/* As in "rank 3 on node07"; empty if it has no rank. */
const char *rank_and_host(const struct process_record *process);
