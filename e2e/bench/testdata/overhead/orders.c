/* Serves made-up orders on every core. The first line on stdin starts it, and each later one asks for the count.
 * With -DNVTX each batch is a range, as a step of a CUDA program would be. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef NVTX
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangePushA(name)
#define nvtxRangePop()
#endif

enum { BATCH = 256, ORDER_BYTES = 128, PASSES = 12, LAYERS = 12 };

static atomic_llong served;

static uint64_t digest(const uint8_t *order, uint64_t hash) {
    for (int pass = 0; pass < PASSES; pass++) {
        for (int i = 0; i < ORDER_BYTES; i++) {
            hash = (hash ^ order[i]) * 0x100000001b3;
        }
    }
    return hash;
}

static uint64_t handle(uint64_t state) {
    uint8_t *order = malloc(ORDER_BYTES);
    if (!order) {
        abort();
    }
    for (int i = 0; i < ORDER_BYTES; i++) {
        order[i] = state + i;
    }
    state = digest(order, state);
    free(order);
    return state;
}

static uint64_t route(int layers, uint64_t state) {
    if (layers == 0) {
        return handle(state);
    }
    state = route(layers - 1, state);
    return (state << 7 | state >> 57) + layers;
}

static void *serve(void *unused) {
    for (volatile uint64_t state = 1;; served += BATCH) { /* Volatile, or the compiler would drop the work. */
        nvtxRangePushA("batch");
        for (int i = 0; i < BATCH; i++) {
            state = route(LAYERS, state);
        }
        nvtxRangePop();
    }
    return unused;
}

int main(void) {
    char line[64];
    cpu_set_t cores;
    setlinebuf(stdout);
    puts("ready");
    if (!fgets(line, sizeof line, stdin) || sched_getaffinity(0, sizeof cores, &cores) != 0) {
        return 1;
    }
    for (int i = 0; i < CPU_COUNT(&cores); i++) {
        pthread_t worker;
        if (pthread_create(&worker, NULL, serve, NULL) != 0) {
            return 1;
        }
    }
    while (fgets(line, sizeof line, stdin)) {
        struct timespec now;
        long long count = served;
        clock_gettime(CLOCK_MONOTONIC, &now);
        printf("served %lld at %lld ns\n", count, now.tv_sec * 1000000000LL + now.tv_nsec);
    }
    return 0;
}
