/* Launches in a loop, under whatever frames its caller has. */
#include "empty_library.h"

void launch_loop(int count);

void launch_loop(int count)
{
    cuInit(0);
    for (int i = 0; i < count; i++)
        cuLaunchKernel(&count, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
}
