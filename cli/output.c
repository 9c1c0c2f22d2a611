#include "cli/output.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "weir/trace.h"

static const char *volatile open_draft;

static void drop_draft_and_end(int number)
{
    if (open_draft)
        unlink(open_draft);
    signal(number, SIG_DFL);
    raise(number);
}

static void drop_draft(void)
{
    if (open_draft)
        unlink(open_draft);
}

static void guard_draft(const char *draft)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM};
    open_draft = draft;
    atexit(drop_draft);
    for (size_t index = 0; index < sizeof numbers / sizeof *numbers; index++) {
        if (signal(numbers[index], drop_draft_and_end) == SIG_IGN)
            signal(numbers[index], SIG_IGN);
    }
}

bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_an_input(const struct stat *facts, const command_arguments *arguments)
{
    struct stat input;
    if (arguments->against && stat(arguments->against, &input) == 0 && is_same_file(&input, facts))
        return true;
    for (size_t index = 0; index < arguments->file_count; index++) {
        if (stat(arguments->files[index], &input) == 0 && is_same_file(&input, facts))
            return true;
    }
    return false;
}

/* In `-o *.weir` the name was forgotten, and a recording may have taken hours of a GPU. */
static bool is_a_recording(const char *name, const struct stat *facts)
{
    char start[WEIR_TRACE_MAGIC_BYTES] = "";
    FILE *file = S_ISREG(facts->st_mode) ? fopen(name, "rbe") : NULL;
    bool is_one =
        file && fread(start, sizeof start, 1, file) == 1 && memcmp(start, WEIR_TRACE_MAGIC, sizeof start) == 0;
    if (file)
        fclose(file);
    return is_one;
}

/* `old` is the file that it will replace, or NULL. A link is followed, not replaced. */
static FILE *open_draft_of(output *self, const struct stat *old)
{
    self->target = old ? realpath(self->name, NULL) : strdup(self->name);
    if (!self->target || (old && access(self->target, W_OK) != 0))
        return NULL;
    if (asprintf(&self->draft, "%s.%d.part", self->target, (int)getpid()) < 0) {
        self->draft = NULL;
        return NULL;
    }
    FILE *file = fopen(self->draft, "wxe");
    if (file)
        guard_draft(self->draft);
    if (file && old)
        fchmod(fileno(file), old->st_mode & ACCESSPERMS);
    return file;
}

/* A name such as /dev/stdout may lead to a log, which must be added to, not replaced. */
static FILE *open_existing(output *self, const struct stat *facts)
{
    struct stat own;
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        if (fstat(descriptor, &own) == 0 && is_same_file(&own, facts))
            return fdopen(dup(descriptor), "w");
    }
    return S_ISREG(facts->st_mode) ? open_draft_of(self, facts) : fopen(self->name, "we");
}

static void release(output *self)
{
    open_draft = NULL;
    free(self->target);
    free(self->draft);
}

bool output_open(output *self, const command_arguments *arguments)
{
    struct stat facts;
    *self = (output){.name = arguments->output};
    if (!self->name || !*self->name) {
        command_say("name the file to write with -o FILE");
        return false;
    }
    self->name = strcmp(self->name, "-") == 0 ? "/dev/stdout" : self->name;
    bool exists = stat(self->name, &facts) == 0;
    if (exists && is_an_input(&facts, arguments)) {
        command_say("-o names the input '%s'; choose another name", self->name);
        return false;
    }
    if (exists && is_a_recording(self->name, &facts)) {
        command_say("-o names the recording '%s'; choose another name", self->name);
        return false;
    }
    self->file = exists ? open_existing(self, &facts) : open_draft_of(self, NULL);
    if (!self->file) {
        command_say("cannot write '%s': %s", self->name, strerror(errno));
        release(self);
    }
    return self->file != NULL;
}

int output_close(output *self, int status)
{
    bool written = !ferror(self->file);
    written = fclose(self->file) == 0 && written;
    if (status == 0 && (!written || (self->draft && rename(self->draft, self->target) != 0))) {
        command_say("cannot write '%s': %s", self->name, strerror(errno));
        status = EXIT_FAILED;
    }
    if (status != 0)
        drop_draft();
    release(self);
    return status;
}
