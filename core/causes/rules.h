/* Each adds its cause if the facts show it. diagnose.c gives their order. */
#pragma once

#include "causes/causes.h"

typedef void rule(const struct facts *facts, struct causes *causes);

rule earlier_assert, earlier_fault;                                  /* faults.c */
rule bad_operand, earlier_bad_operand, fatal_operand;                /* operands.c */
rule bad_argument, size_suspicion;                                   /* arguments.c */
rule rejected_argument;                                              /* rejections.c */
rule invalid_handle, foreign_device, fatal_handle;                   /* handles.c */
rule launch_config;                                                  /* launches.c */
rule bad_matrix;                                                     /* solvers.c */
rule graph_capture, fork_after_init;                                 /* timing.c */
rule driver_stub, driver_absent;                                     /* driver.c */
rule driver_too_old, driver_mismatch;                                /* driver_versions.c */
rule hardware_fault, failing_hardware, fabric_manager, driver_state; /* node.c */
rule device_index, device_hidden, device_busy;                       /* devices.c */
rule mps_refusal;                                                    /* mps.c */
rule process_limit, cache_unwritable;                                /* limits.c */
rule symbol_mismatch, library_missing;                               /* loading.c */
rule releases_mismatch, cudnn_parts_mismatch;                        /* mixtures.c */
rule library_bug;                                                    /* known_faults.c */
rule memory_request, mps_memory_limit, handle_leak, memory_shortage; /* memory.c */
rule no_code_for_gpu, release_misses_gpu;                            /* architecture.c */
rule compile_error;                                                  /* compilers.c */
rule nccl_duplicate_gpu, nccl_shm, peer_failed;                      /* nccl.c */
rule death;                                                          /* deaths.c */
rule unknown;                                                        /* unknown.c */
