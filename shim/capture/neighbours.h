/* Who the processes on a GPU are. */
#pragma once

#include "capture/devices.h"

void describe_processes(cJSON *described_gpu, const struct gpu *gpu);
