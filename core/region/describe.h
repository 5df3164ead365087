/* Parts of a snapshot, from a region. Each takes the lock that it needs, and all need the arena. An optional part is
 * left as it was if there is nothing to say. snapshot.h puts them together. */
#pragma once

#include "region/reader.h"

/* Only the live process can read a call's strings, and only a `fresh` call's are still what it was given. */
void describe_call(struct call_record *record, const struct region_reader *reader, const struct call *call, int thread,
                   bool fresh);

/* Those of cuBLASLt's descriptors that are known. */
void describe_matmul(struct matmul_info *described, const struct matmul *matmul);

/* The value's name, or else its number. */
struct call_value describe_enum(enum enum_id enumeration, int64_t value);

/* From what history_copy gave, in the order that they began. */
void describe_history(struct history_entry_list *history, const struct region_reader *reader, const struct call *calls,
                      int count, int thread);

/* Those that no synchronisation has seen finish, the latest first. */
void describe_unfinished_kernels(struct unfinished_kernels *kernels, const struct region_reader *reader, int device);

/* All but the count of launches. */
void describe_launch(struct launched_kernel *described, const struct region_reader *reader,
                     const struct launch *launch);

/* The library calls that no synchronisation has seen finish, and those among them with an operand out of place. */
void describe_operations(struct unfinished_operations *operations, const struct region_reader *reader, int device);

/* Where a kernel's pointer led when it was launched. False if that is known to be out of the kernel's reach. */
struct memory_map;
bool describe_pointer(struct operand_info *described, struct memory_map *map, uint64_t address,
                      const struct launch *launch);

/* For a library call that the checker knows, or a copy, fill or free. */
void describe_operands(struct operand_info_list *list, const struct region_reader *reader, const struct thread *thread,
                       const struct call *call);

/* Those of `accounts` that hold anything. This takes no lock. */
void describe_owners(struct memory_owner_list *owners, const struct region *region, const struct account *accounts,
                     uint32_t count);

/* The capture that concerns `thread`. */
void describe_capture(struct capture_info *capture, const struct region_reader *reader, int thread);

/* How many handles are live, by the function that made them. */
void describe_handle_counts(struct named_integer_list *counts, const struct region_reader *reader);

/* Of the places where the program made handles that are still live, the one whose handles hold most. */
void describe_largest_handle_group(struct handle_group *group, const struct region_reader *reader, int device);

void describe_load(struct load_info *described, const struct load *load);
void describe_failed_loads(struct load_info_list *loads, const struct region_reader *reader);

/* Of the loads that failed inside the thread's outermost call of this sequence, the one that says most. */
bool loads_find_inside(const struct region_reader *reader, int thread, uint64_t call, struct load *found);

/* Whether the function's calls are worth keeping until their kernels have finished. */
bool operands_are_known(enum function function);

/* For a call that the checker knows, with no arena. `matmul` may be NULL, for the descriptors as they are now. */
void request_of_call(struct request *request, const struct region_reader *reader, const struct call *call,
                     const struct plan *plan, const struct matmul *matmul);

/* The name of a function, or of an enum's value; empty if there is none. */
const char *function_name(enum function function);
const char *enum_value_name(enum enum_id enumeration, int64_t value);
