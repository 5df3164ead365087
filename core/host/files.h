/* What is wrong with the files that CUDA needs: its devices, its cache of compiled code, and /dev/shm. */
#pragma once

#include "host/process.h"
#include "model/model.h"

void describe_files(struct files_info *files, const struct process_image *process, bool driver_has_started);
