/* Pausing the host, and hearing from it. */
#include "runtime/watch.h"

#include <unistd.h>

#include "base/error.h"
#include "base/pool.h"
#include "base/settings.h"

enum { QUESTION_NANOSECONDS = 20000000 };

/* The host's code may change the floating-point mode. It may also fork, and the child has no workers to
 * finish their tasks. */
static bool host_says_stop(void) {
    pid_t process = getpid();
    bool stop = host()->interrupted();
    float_mode_enter();
    return stop || getpid() != process;
}

bool watch_poll(watch *w) {
    w->work = 0;
    if (!w->asked) {
        w->paused = host_pause();
        w->asked = nanoseconds();
    } else if (host()->interrupted && !watch_stopped(w) && nanoseconds() - w->asked >= QUESTION_NANOSECONDS) {
        atomic_store(&w->stopped, host_says_stop());
        w->asked = nanoseconds();
    }
    return watch_stopped(w);
}

void watch_end(watch *w) {
    if (w->asked) host_resume(w->paused);
    if (watch_stopped(w)) fail(LW_ERROR_INTERRUPTED, "the run was interrupted");
}
