/* Who the processes on a GPU are. */
#pragma once

#include "host/gpus.h"

void describe_gpu_users(struct gpu_info *described, const struct gpu *gpu);
