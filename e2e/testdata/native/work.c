// An app that does only what a test tells it to on stdin, and exits with 0 when that ends.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static volatile unsigned long sink;

__attribute__((noinline)) void hot_function(void) {
    for (unsigned long i = 0; i < 1000000; i++) {
        sink = sink * 31 + i;
    }
}

static double processor_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

// Counts processor time, so that a busy machine does not thin out the samples.
static void *work(void *unused) {
    for (double end = processor_seconds() + 0.3; processor_seconds() < end;) {
        hot_function();
    }
    return unused;
}

int main(void) {
    setlinebuf(stdout);
    puts("ready");
    char line[64];
    for (int code; fgets(line, sizeof line, stdin);) {
        if (sscanf(line, "exit %d", &code) == 1) {
            return code;
        }
        pthread_t worker; // A new thread, which the profiler must follow.
        if (strcmp(line, "work\n") != 0 || pthread_create(&worker, NULL, work, NULL) != 0) {
            return 99;
        }
        pthread_join(worker, NULL);
        puts("worked");
    }
    return 0;
}
