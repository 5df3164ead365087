/* Uses every member of the interface, through whichever cudiag.h it is compiled with. */
#include <cudiag.h>

#include <stdio.h>

int cudaMalloc(void **memory, size_t bytes);

int main(void)
{
    static char text[1 << 20];
    const struct cudiag_interface *library = cudiag_library();
    void *memory;

    if (!library || library->size < sizeof *library)
        return 1;
    library->admit_lateness(0);
    cudiag_mark("step 7");
    cudaMalloc(&memory, (size_t)1 << 40);
    printf("%d\n", cudiag_report());
    cudiag_last(text, sizeof text);
    puts(text);
    library->explain(text, sizeof text, 1);
    puts(text);
    library->start_afresh();
    return 0;
}
