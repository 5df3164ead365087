/* Runs the steps on its command line, as in `scenario fill blas exit=1`, and prints "STEP STATUS" after each.
 * A step that fails does not stop the program. Three words change how the rest is run:
 *
 *   fork       in a child, whose exit status becomes the program's
 *   threads=N  on each of N new threads, which start together
 *   repeat=N   N times
 */
#include "scenario.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../checked_fork.h"

enum {
    USAGE_ERROR = 64,
    SIGNAL_STATUS_BASE = 128,
    MOST_THREADS = 300,
};

static void *run_steps(void *words);

static bool is_named(const char *word, const char *name)
{
    return strcspn(word, "=") == strlen(name) && strncmp(word, name, strlen(name)) == 0;
}

static const struct step *find_step(const char *word)
{
    static const struct step *const lists[] = {cuda_steps,    process_steps, bad_pointer_steps,
                                               hostile_steps, libc_steps,    NULL};

    for (const struct step *const *list = lists; *list; list++) {
        for (const struct step *step = *list; step->name; step++) {
            if (is_named(word, step->name))
                return step;
        }
    }
    fprintf(stderr, "scenario: no such step: %s\n", word);
    exit(USAGE_ERROR);
}

static void continue_in_child(void)
{
    int status;

    if (checked_fork() == 0)
        return;
    wait(&status);
    exit(WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS_BASE + WTERMSIG(status));
}

static pthread_barrier_t start;

static void *run_with_others(void *words)
{
    pthread_barrier_wait(&start);
    return run_steps(words);
}

static void run_on_threads(int count, char **words)
{
    pthread_t threads[MOST_THREADS];

    if (count > MOST_THREADS)
        exit(USAGE_ERROR);
    pthread_barrier_init(&start, NULL, (unsigned)count);
    for (int index = 0; index < count; index++)
        pthread_create(&threads[index], NULL, run_with_others, words);
    for (int index = 0; index < count; index++)
        pthread_join(threads[index], NULL);
}

static void *run_steps(void *words)
{
    for (char **word = words; *word; word++) {
        const char *equals = strchr(*word, '=');
        const char *argument = equals ? equals + 1 : "";

        if (is_named(*word, "fork")) {
            continue_in_child();
        } else if (is_named(*word, "threads")) {
            run_on_threads(atoi(argument), word + 1);
            break;
        } else if (is_named(*word, "repeat")) {
            for (int round = 0; round < atoi(argument); round++)
                run_steps(word + 1);
            break;
        } else {
            const struct step *step = find_step(*word);
            printf("%s %d\n", step->name, step->run(argument));
        }
    }
    return NULL;
}

int main(int count, char **words)
{
    /* Output must survive _exit and abort, and must not be printed again by a child. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (count < 2)
        return USAGE_ERROR;
    run_steps(words + 1);
    return 0;
}
