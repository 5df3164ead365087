/* qemu-user has no clone without an exit signal, and can't exec a program for aarch64. So the library under test is
 * linked with this, and asks NVML in its own process. */
#include <stdbool.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
__attribute__((visibility("hidden"))) bool __wrap_find_helper_program(void *program);

bool __wrap_find_helper_program(void *program)
{
    (void)program;
    return false;
}
// NOLINTEND(bugprone-reserved-identifier)
