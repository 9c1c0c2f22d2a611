#include "cli/meeting.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/hash.h"
#include "lib/base/output.h"
#include "lib/config/job.h"

#define FOLDER "/dev/shm"

enum {
    TURN_MILLISECONDS = 2000,     /* For a member that was stopped during its turn. */
    LATENESS_MILLISECONDS = 3000, /* From one rank's start to the next one's. */
    FAILURE_MILLISECONDS = 1000,  /* For the other ranks to end, before a failure has the launcher kill them. */
    LOOK_MICROSECONDS = 5000
};

/* The bytes of the door that members lock. Asking about a lock gives its holder and its place, and so a name in /proc.
 */
enum {
    TURN,    /* Exclusively, to join or to leave. */
    RUNNING, /* While its program runs. */
    HOLDING  /* Plus the number of its descriptor for the report. */
};

static uint64_t now(void)
{
    return weir_milliseconds_on(CLOCK_MONOTONIC);
}

static bool set_lock(int door, short type, off_t byte)
{
    return fcntl(door, F_SETLK, &(struct flock){.l_type = type, .l_start = byte, .l_len = 1}) == 0;
}

/* A `length` of 0 goes on for ever. */
static bool find_lock(int door, off_t byte, off_t length, struct flock *found)
{
    *found = (struct flock){.l_type = F_WRLCK, .l_start = byte, .l_len = length};
    return fcntl(door, F_GETLK, found) == 0 && found->l_type != F_UNLCK;
}

static bool take_turn(int door)
{
    for (uint64_t began = now(); !set_lock(door, F_WRLCK, TURN); usleep(LOOK_MICROSECONDS)) {
        if ((errno != EAGAIN && errno != EACCES) || now() - began > TURN_MILLISECONDS)
            return false;
    }
    return true;
}

static bool has_a_name(int door)
{
    struct stat facts;
    return fstat(door, &facts) == 0 && facts.st_nlink > 0;
}

/* The folder is everybody's. */
static int open_own(const char *name, int flags)
{
    struct stat facts;
    int door = open(name, flags | O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (door < 0 || (fstat(door, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_uid == geteuid() &&
                     facts.st_size == 0 && (facts.st_mode & 077) == 0))
        return door;
    close(door);
    return -1;
}

/* Jobs that were killed whole leave their doors behind. */
static void sweep(const char *prefix)
{
    DIR *folder = opendir(FOLDER);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char name[sizeof FOLDER + sizeof entry->d_name];
        struct flock found;
        snprintf(name, sizeof name, FOLDER "/%s", entry->d_name);
        int door = strncmp(name, prefix, strlen(prefix)) == 0 ? open_own(name, 0) : -1;
        if (door < 0)
            continue;
        if (set_lock(door, F_WRLCK, TURN) && has_a_name(door) && !find_lock(door, RUNNING, 0, &found))
            unlink(name);
        close(door);
    }
    closedir(folder);
}

/* Returns with the turn taken, or -1. A door is only ever removed during a turn. */
static int enter(const char *name)
{
    for (uint64_t began = now(); now() - began <= TURN_MILLISECONDS;) {
        int door = open_own(name, O_CREAT);
        if (door < 0)
            break;
        if (take_turn(door) && has_a_name(door))
            return door;
        close(door);
    }
    return -1;
}

static bool map_report(meeting *self, int file)
{
    void *mapped =
        file < 0 ? MAP_FAILED : mmap(NULL, sizeof *self->report, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    self->report = mapped == MAP_FAILED ? NULL : mapped;
    self->report_file = file;
    if (!self->report && file >= 0)
        close(file);
    return self->report != NULL;
}

static bool create_report(meeting *self)
{
    int file = memfd_create("weir-report", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    weir_muting before = weir_mute_writes();
    bool sized = file >= 0 && ftruncate(file, sizeof *self->report) == 0 &&
                 fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0;
    weir_unmute_writes(&before);
    if (!sized || !map_report(self, file))
        return false;
    self->report->struct_size = sizeof *self->report;
    return true;
}

static bool borrow_report(meeting *self, const struct flock *holder)
{
    char name[64];
    snprintf(name, sizeof name, "/proc/%d/fd/%d", (int)holder->l_pid, (int)(holder->l_start - HOLDING));
    return map_report(self, preload_report_open(name));
}

static void close_door(meeting *self)
{
    if (self->door >= 0)
        close(self->door);
    self->door = -1;
}

static void meet_others(meeting *self, bool json)
{
    char prefix[32];
    struct flock holder;
    snprintf(prefix, sizeof prefix, FOLDER "/weir-run-%u-", (unsigned)geteuid());
    snprintf(self->door_name, sizeof self->door_name, "%s%016" PRIx64, prefix,
             weir_hash_text(weir_job_id(), json ? "json" : "text"));
    if (weir_launcher_placement(environ).local_rank <= 0)
        sweep(prefix);
    self->door = enter(self->door_name);
    if (self->door < 0)
        return;
    bool first = !find_lock(self->door, HOLDING, 0, &holder);
    if (first ? create_report(self) : borrow_report(self, &holder)) {
        /* Two locks of one process that touched would merge. The descriptor's number is above 2. */
        set_lock(self->door, F_RDLCK, RUNNING);
        set_lock(self->door, F_RDLCK, HOLDING + self->report_file);
        return;
    }
    if (first)
        unlink(self->door_name);
    close_door(self);
}

static void sign_in(preload_report *report, int rank)
{
    report->latest_arrival = now();
    for (unsigned index = 0; index < report->member_count; index++) {
        if (report->members[index] == rank)
            return;
    }
    if (report->member_count < PRELOAD_REPORT_ROWS)
        report->members[report->member_count++] = rank;
}

void meeting_join(meeting *self, bool json)
{
    char name[64];
    weir_placement place = weir_launcher_placement(environ);
    bool has_company = place.ranks_on_node > 1 && place.rank != WEIR_NO_RANK;
    *self = (meeting){.door = -1};
    if (has_company)
        meet_others(self, json);
    if (!self->report && !create_report(self)) {
        weir_say("there will be no summary, since its file cannot be made: %s", strerror(errno));
        unsetenv(PRELOAD_REPORT_VARIABLE);
        return;
    }
    if (has_company)
        sign_in(self->report, place.rank);
    if (self->door >= 0)
        set_lock(self->door, F_UNLCK, TURN);
    /* Launchers close descriptors, so it goes by a name. */
    snprintf(name, sizeof name, "/proc/%d/fd/%d", (int)getpid(), self->report_file);
    setenv(PRELOAD_REPORT_VARIABLE, name, 1);
}

/* It grows with anything that would change a summary's counts. */
static uint64_t count_events(const preload_report *report)
{
    uint64_t events = (uint64_t)report->member_count + report->refusals + report->unshared;
    for (size_t row = 0; row < weir_min(report->processes, PRELOAD_REPORT_ROWS); row++) {
        for (size_t route = 0; route < PRELOAD_ROUTES; route++)
            events += report->rows[row].allocations[route];
    }
    return events;
}

/* A launcher that ends a job gives little time before it kills. */
static uint64_t patience_after(child_outcome outcome)
{
    bool told_to_end = outcome.signal == SIGTERM || outcome.signal == SIGINT || outcome.signal == SIGHUP;
    return told_to_end ? 0 : FAILURE_MILLISECONDS;
}

static bool is_told_to_end(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGTERM) || sigismember(&pending, SIGINT) || sigismember(&pending, SIGHUP);
}

static void sum_up(meeting *self, bool unfinished, meeting_printer *print)
{
    uint64_t events = count_events(self->report);
    if (atomic_exchange(&self->report->events_told, events) != events)
        print(self->report, unfinished);
    if (!unfinished && has_a_name(self->door))
        unlink(self->door_name);
}

/* A rank that succeeds leaves the summary to those that still run. One that fails cannot, since the launcher may kill
 * them as soon as it ends. The last one waits for ranks that may be about to start. */
void meeting_leave(meeting *self, child_outcome outcome, meeting_printer *print)
{
    if (self->door < 0) {
        if (self->report)
            print(self->report, false);
        return;
    }
    bool failed = outcome.signal != 0 || outcome.exit_status != 0;
    unsigned expected = weir_launcher_placement(environ).ranks_on_node;
    for (uint64_t began = now();; usleep(LOOK_MICROSECONDS)) {
        struct flock found;
        take_turn(self->door);
        set_lock(self->door, F_UNLCK, RUNNING);
        bool running = find_lock(self->door, RUNNING, 1, &found);
        bool awaited = self->report->member_count < expected && has_a_name(self->door) &&
                       now() - self->report->latest_arrival < LATENESS_MILLISECONDS;
        bool hurried = is_told_to_end() || (failed && now() - began >= patience_after(outcome));
        if (running && !failed)
            break;
        if (hurried || (!running && !awaited)) {
            sum_up(self, running, print);
            break;
        }
        set_lock(self->door, F_UNLCK, TURN);
    }
    close_door(self);
}
