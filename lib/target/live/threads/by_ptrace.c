#include "target/live/threads/by_ptrace.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target/live/kernel/host.h"
#include "target/live/threads/libunwind.h"
#include "target/live/threads/waits.h"

// The tracer dies, and so lets go of everything, if one step takes longer.
#define STEP_LIMIT (40 * MILLISECOND)
#define LIBUNWIND_STEP_LIMIT (5 * SECOND)
// A thread on another processor stops sooner than a sleeping tracer would wake.
#define SPIN_TIME (60 * MICROSECOND)
#define NAP_TIME (2 * MILLISECOND)
// How long frozen threads wait for one that has yet to get a processor. One that is blocked is
// given up much sooner.
#define FREEZE_PATIENCE SECOND

enum { TRACER_STACK_SIZE = 128 * KIB };

enum phase { WAITING, INTERRUPTED, HELD, FINISHED };

struct tracee {
    enum phase phase;
    bool was_running, was_blamed;
    int signal; // one that was being delivered, to pass on
    int64_t interrupted_at;
    struct proc_syscall call; // as /proc showed it just before; zero if it did not
};

struct tracer {
    const struct stop_job *job;
    struct map index; // tid to index + 1
    size_t next, outstanding;
    size_t current; // the one to blame if the tracer is killed
    bool has_called_frozen;
    struct tracee tracees[];
};

static pid_t tid_of(const struct tracer *tracer, size_t index) {
    return tracer->job->subjects[index].look->tid;
}

static void allow(int64_t span) {
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = timeval_of(MAX(span, MILLISECOND))},
              NULL);
}

static void begin_step(struct tracer *tracer, size_t index) {
    tracer->current = index;
    allow(tracer->job->engine == ENGINE_LIBUNWIND ? LIBUNWIND_STEP_LIMIT : STEP_LIMIT);
}

// Asked afresh at the last moment, since the thread may have parked or moved on meanwhile.
static bool may_stop(const struct stop_job *job, struct subject *subject, struct tracee *tracee) {
    char text[THREAD_FILE_MAX];
    if (!thread_file_read(job->process, subject->files, FILE_SYSCALL, text)) {
        struct subject now = *subject;
        read_parked(job->process, &now, NULL);
        tracee->was_running = is_running(&now);
        return tracee->was_running || job->policy != STOP_AUTO ||
               (subject->sighting == SEEN_BLIND && now.blind_wait == BLIND_STOPPABLE);
    }
    tracee->was_running = !parse_syscall(text, &tracee->call);
    if (tracee->was_running || job->policy != STOP_AUTO)
        return true;
    return subject->look->needs_all_registers &&
           (subject->stat.state == STATE_STOPPED ||
            stop_effect_on(job->process, subject->look->tid, &tracee->call) <= STOP_NEEDS_RESTART);
}

static bool seize(const struct stop_job *job, struct subject *subject) {
    pid_t tid = subject->look->tid;
    if (ptrace(PTRACE_SEIZE, tid, 0, 0) == 0) // the id may have passed to another process
        return tgkill(job->process->identity.pid, tid, 0) == 0 || errno != ESRCH;
    char text[THREAD_FILE_MAX];
    if (errno == EPERM && thread_file_read(job->process, subject->files, FILE_STATUS, text))
        subject->copy.thread.tracer = (pid_t)status_number(text, "TracerPid");
    return false;
}

static void interrupt(struct tracer *tracer, size_t index) {
    struct tracee *tracee = &tracer->tracees[index];
    struct subject *subject = &tracer->job->subjects[index];
    if (tracee->phase == FINISHED)
        return;
    begin_step(tracer, index);
    bool is_seized = may_stop(tracer->job, subject, tracee) && seize(tracer->job, subject);
    thread_files_release(subject->files);
    tracee->interrupted_at = clock_now();
    bool is_coming = is_seized && ptrace(PTRACE_INTERRUPT, subject->look->tid, 0, 0) == 0;
    tracee->phase = is_coming ? INTERRUPTED : FINISHED;
    tracer->outstanding += is_coming;
}

// The stop made some calls fail with EINTR although no handler will run. Restarting one is
// exact if it has no timeout, or if the thread had only just entered it.
static void repair_wait(const struct stop_job *job, const struct tracee *tracee,
                        struct thread *thread, const struct stopped_thread *stopped) {
    const struct proc_syscall *call = &stopped->call;
    if (!tracee->was_running && thread->syscall == NO_SYSCALL)
        thread->syscall = call->number;
    // In a stopped process the EINTR is its owner's doing.
    if (call->number == NO_SYSCALL || stopped->result != -EINTR || thread->state == STATE_STOPPED)
        return;
    enum stop_effect effect = stop_effect_on(job->process, thread->tid, call);
    // STOP_AUTO leaves alone a thread that it sees in such a wait.
    bool has_just_entered = tracee->was_running || job->policy == STOP_AUTO;
    if (effect == STOP_NEEDS_RESTART || (effect == STOP_MOVES_TIMER && has_just_entered))
        host_restart_call(thread->tid, stopped, tracee->signal);
}

static void read_stopped(struct tracer *tracer, size_t index) {
    const struct stop_job *job = tracer->job;
    struct subject *subject = &job->subjects[index];
    struct thread_copy *copy = &subject->copy;
    struct stopped_thread stopped = {.call = tracer->tracees[index].call};
    if (!host_read_stopped(job->process->arch, subject->look->tid, &stopped))
        return;
    if (tracer->tracees[index].was_running) {
        copy->thread.state = STATE_RUNNING;
        copy->thread.syscall = NO_SYSCALL;
    }
    repair_wait(job, &tracer->tracees[index], &copy->thread, &stopped);
    copy->registers = stopped.registers;
    copy->thread.read_by = READ_BY_PTRACE;
    copy->thread.stopped = true;
    copy->stamp = 0;
    copy->range_count = 0;
    copy->failure = END_TIMEOUT; // stands if we are killed in the next lines
    if (job->engine == ENGINE_LIBUNWIND)
        return libunwind_walk(subject->look->tid, job->store, copy);
    copy_stacks(job->process, subject->look, job->store, copy);
    copy->failure = END_COMPLETE;
}

static void finish(struct tracer *tracer, size_t index) {
    struct tracee *tracee = &tracer->tracees[index];
    tracer->job->subjects[index].pause_ns = clock_now() - tracee->interrupted_at;
    tracee->phase = FINISHED;
}

static void release(struct tracer *tracer, size_t index) {
    ptrace(PTRACE_DETACH, tid_of(tracer, index), 0, (long)tracer->tracees[index].signal);
    finish(tracer, index);
}

// Takes one event from `tid`, or from any tracee for 0. WNOWAIT leaves a signal that was being
// delivered in place, so that it survives our death.
static bool take_event(struct tracer *tracer, pid_t tid) {
    siginfo_t event = {0};
    int options = WSTOPPED | WEXITED | WNOHANG | __WALL;
    if (waitid(tid ? P_PID : P_ALL, (id_t)tid, &event, options | WNOWAIT) || !event.si_pid)
        return false;
    size_t found = map_get(&tracer->index, (uint64_t)event.si_pid);
    bool is_stop = event.si_code == CLD_TRAPPED || event.si_code == CLD_STOPPED;
    int signal = event.si_status >> 8 ? 0 : event.si_status;
    if (!is_stop)
        waitid(P_PID, (id_t)event.si_pid, &event, options);
    if (!found || tracer->tracees[found - 1].phase != INTERRUPTED) {
        ptrace(PTRACE_DETACH, event.si_pid, 0, (long)signal);
        return true;
    }
    struct tracee *tracee = &tracer->tracees[found - 1];
    tracer->outstanding--;
    tracee->phase = is_stop ? HELD : FINISHED;
    tracee->signal = signal;
    if (is_stop && tracer->job->policy != STOP_FREEZE) {
        tracer->current = found - 1;
        read_stopped(tracer, found - 1);
        release(tracer, found - 1);
        begin_step(tracer, tracer->job->count);
    }
    return true;
}

static bool take_events(struct tracer *tracer) {
    if (tracer->job->policy != STOP_FREEZE)
        return take_event(tracer, 0);
    // Held threads would answer a wait for any tracee over and over.
    bool any = false;
    begin_step(tracer, tracer->job->count);
    for (size_t i = 0; i < tracer->job->count; i++)
        if (tracer->tracees[i].phase == INTERRUPTED && take_event(tracer, tid_of(tracer, i))) {
            any = true;
            begin_step(tracer, tracer->job->count);
        }
    return any;
}

// A thread in state D does not stop until its wait ends.
static void abandon_unstoppable(struct tracer *tracer) {
    for (size_t i = 0; i < tracer->job->count; i++) {
        if (tracer->tracees[i].phase != INTERRUPTED)
            continue;
        begin_step(tracer, tracer->job->count);
        struct subject probe = tracer->job->subjects[i];
        read_again(tracer->job->process, &probe, NULL);
        enum thread_state state = probe.copy.thread.state;
        if (probe.sighting == SEEN_GONE || state == STATE_UNINTERRUPTIBLE ||
            state == STATE_ZOMBIE) {
            tracer->tracees[i].phase = FINISHED;
            tracer->outstanding--;
        }
    }
}

static void nap(struct tracer *tracer) {
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    struct timespec time = timespec_of(NAP_TIME);
    begin_step(tracer, tracer->job->count);
    if (sigtimedwait(&child, NULL, &time) < 0)
        abandon_unstoppable(tracer);
}

// The next thread is interrupted whenever none is ready, so each is held only for its own copy,
// and yet threads that must first get a processor are waited for together.
static void collect(struct tracer *tracer) {
    const struct stop_job *job = tracer->job;
    int64_t last_progress = clock_now(), spin = 0;
    while (tracer->next < job->count || tracer->outstanding) {
        bool may_interrupt = tracer->next < job->count && clock_now() < job->deadline;
        if (tracer->outstanding && !(may_interrupt && job->policy == STOP_FREEZE) &&
            take_events(tracer)) {
            last_progress = clock_now();
        } else if (may_interrupt) {
            spin = job->subjects[tracer->next].stat.processor == sched_getcpu() ? 0 : SPIN_TIME;
            interrupt(tracer, tracer->next++);
            last_progress = clock_now();
        } else {
            int64_t now = clock_now(), idle = now - last_progress;
            if (now > job->deadline || (job->policy == STOP_FREEZE && idle > FREEZE_PATIENCE))
                return;
            if (idle >= spin)
                nap(tracer);
        }
    }
}

static void for_each_held(struct tracer *tracer, void (*action)(struct tracer *, size_t)) {
    for (size_t i = 0; i < tracer->job->count; i++)
        if (tracer->tracees[i].phase == HELD) {
            begin_step(tracer, i);
            action(tracer, i);
        }
}

static int run_tracer(void *context) {
    struct tracer *tracer = context;
    const struct stop_job *job = tracer->job;
    // Only the watchdog may end us: a Ctrl-C between a stop and its repair would leave an EINTR.
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGALRM);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    // Where it is permitted, this keeps a busy machine from setting us aside while we hold a
    // thread.
    if (job->engine == ENGINE_NATIVE)
        sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1});
    collect(tracer);
    for_each_held(tracer, read_stopped);
    if (job->while_frozen) {
        tracer->current = job->count;
        allow(job->deadline - clock_now());
        tracer->has_called_frozen = true;
        job->while_frozen(job->context);
    }
    for_each_held(tracer, release);
    return 0;
}

// Sharing memory and descriptors makes the tracer cheap to start, and spares it page faults while
// it holds a thread. libunwind allocates and may abort, so it gets a process all of its own.
static bool run_to_end(struct tracer *tracer) {
    pid_t child;
    if (tracer->job->engine == ENGINE_LIBUNWIND) {
        child = fork();
        if (child == 0)
            _exit(run_tracer(tracer));
    } else {
        char *stack = alloc_resize(NULL, TRACER_STACK_SIZE, 1);
        child = clone(run_tracer, stack + TRACER_STACK_SIZE,
                      CLONE_VM | CLONE_FILES | CLONE_VFORK | SIGCHLD, tracer);
        free(stack);
    }
    int status = 0;
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return !WIFSIGNALED(status);
}

// A dead tracer has let go of everything. The thread that it was busy with gets one more try,
// since a stall of the whole machine looks the same as a step that blocks.
static void recover(struct tracer *tracer) {
    if (tracer->current < tracer->job->count) {
        struct tracee *tracee = &tracer->tracees[tracer->current];
        if (!tracee->was_blamed && tracer->job->engine == ENGINE_NATIVE)
            tracee->was_blamed = true;
        else if (tracee->phase == WAITING)
            tracee->phase = FINISHED;
        else
            finish(tracer, tracer->current);
    }
    for (size_t i = 0; i < tracer->job->count; i++)
        if (tracer->tracees[i].phase != FINISHED)
            tracer->tracees[i].phase = WAITING;
    tracer->next = tracer->outstanding = 0;
}

void stop_and_read(const struct stop_job *job) {
    struct stack_store memory =
        stack_store_new(sizeof(struct tracer) + job->count * sizeof(struct tracee),
                        job->engine == ENGINE_LIBUNWIND);
    struct tracer *tracer = (struct tracer *)memory.start;
    tracer->job = job;
    for (size_t i = 0; i < job->count; i++)
        map_put(&tracer->index, (uint64_t)tid_of(tracer, i), i + 1);
    // Fault these pages in now, not while a thread is held.
    memset(job->store->next, 0,
           MIN((size_t)(job->store->end - job->store->next), MIN(job->count, 16) * 16 * KIB));
    while (!run_to_end(tracer) && !tracer->has_called_frozen && clock_now() < job->deadline)
        recover(tracer);
    map_free(&tracer->index);
    stack_store_free(&memory);
}
