/* An app that marks its work with NVTX, as CUDA programs do, and obeys lines on stdin. */
#include <nvtx3/nvToolsExt.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static void hot_range(void) {
    nvtxRangePushA("hot_range");
    for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;) {
    }
    nvtxRangePop();
    /* nsys can lose the last moments of an app that dies of a signal, and gives no sign of when it has taken them. */
    nanosleep(&(struct timespec){.tv_sec = 1, .tv_nsec = 500000000}, NULL);
}

int main(void) {
    char line[64];
    int code = 0;
    setlinebuf(stdout);
    puts("ready");
    while (fgets(line, sizeof line, stdin) && sscanf(line, "exit %d", &code) != 1) {
        if (strcmp(line, "hang-on-exit\n") == 0) {
            signal(SIGTERM, SIG_IGN);
            puts("armed");
        } else {
            hot_range();
            puts("worked");
        }
    }
    return code;
}
