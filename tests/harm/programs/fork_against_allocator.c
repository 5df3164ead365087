/* An allocator's fork handler takes its lock, while one thread wants that lock under the loader's, as dlclose does, and
 * another has made cudiag look for new objects. The argument is a second name for a library that is loaded. */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>

#include "../../checked_fork.h"

enum {
    MICROSECONDS_TO_REACH_THE_SCAN = 200000,
    SECONDS_TO_CALL_IT_A_HANG = 30
};

static pthread_mutex_t allocator = PTHREAD_MUTEX_INITIALIZER;
static sem_t may_list, is_listing, has_loaded, may_ask;

static int free_something(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    sem_post(&is_listing);
    pthread_mutex_lock(&allocator);
    pthread_mutex_unlock(&allocator);
    return 1;
}

static void *list(void *unused)
{
    sem_wait(&may_list);
    dl_iterate_phdr(free_something, NULL);
    return unused;
}

static void *load(void *name)
{
    void *library = dlopen(name, RTLD_NOW);

    sem_post(&has_loaded);
    sem_wait(&may_ask);
    return dlerror() ? NULL : library;
}

static void lock_allocator(void)
{
    pthread_mutex_lock(&allocator);
    sem_post(&may_list);
    sem_wait(&is_listing);
    sem_post(&may_ask);
    usleep(MICROSECONDS_TO_REACH_THE_SCAN);
}

static void unlock_allocator(void)
{
    pthread_mutex_unlock(&allocator);
}

int main(int count, char **words)
{
    sem_t *semaphores[] = {&may_list, &is_listing, &has_loaded, &may_ask};
    pthread_t lister, loader;
    void *library;

    alarm(SECONDS_TO_CALL_IT_A_HANG);
    for (size_t i = 0; i < sizeof semaphores / sizeof semaphores[0]; i++)
        sem_init(semaphores[i], 0, 0);
    pthread_atfork(lock_allocator, unlock_allocator, unlock_allocator);
    pthread_create(&lister, NULL, list, NULL);
    pthread_create(&loader, NULL, load, words[count - 1]);
    sem_wait(&has_loaded);
    if (checked_fork() == 0)
        _exit(0);
    wait(NULL);
    pthread_join(lister, NULL);
    pthread_join(loader, &library);
    puts(library ? "loaded" : "not loaded");
    return 0;
}
