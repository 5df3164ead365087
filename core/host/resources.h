/* This process's limits, and how much of them is in use now. */
#pragma once

#include "model/model.h"

void describe_limits(struct process_limits *limits);
void describe_resources(struct resource_use *resources);
