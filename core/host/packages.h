/* The Python packages that files belong to. */
#pragma once

#include "host/process.h"
#include "model/model.h"

/* As in "nvidia-cublas-cu12==12.9.1.4", if the file came from one of NVIDIA's wheels; else NULL. */
const char *nvidia_package_of(const char *path);

/* The frameworks whose libraries are loaded, with their versions. */
void describe_frameworks(struct framework_info_list *frameworks, const struct process_image *process);
