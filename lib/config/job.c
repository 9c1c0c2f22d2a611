#include "lib/config/job.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/hash.h"

enum {
    MOST_ANCESTORS = 64
};

/* Launchers nest, and a rank inherits the outer ones' variables, so all of them count. */
static const char *const job_variables[] = {
    "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "SLURM_JOB_ID", "SLURM_STEP_ID", "FLUX_JOB_ID", "FLUX_URI",
    "PALS_APID",      "TORCHELASTIC_RUN_ID",     "MASTER_PORT"};

static FILE *open_about(pid_t process, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)process, name);
    return fopen(path, "re");
}

static void free_variables(char **variables)
{
    for (char **variable = variables; variable && *variable; variable++)
        free(*variable);
    free(variables);
}

/* NULL if the process has ended, or does not show them. */
static char **read_variables(pid_t process)
{
    char **variables = NULL;
    FILE *file = open_about(process, "environ");
    if (!file)
        return NULL;
    for (size_t count = 0;; count++) {
        char *text = NULL;
        char **longer =
            getdelim(&text, &(size_t){0}, '\0', file) > 0 ? realloc(variables, (count + 2) * sizeof *variables) : NULL;
        if (!longer) {
            free(text);
            break;
        }
        variables = longer;
        variables[count] = text;
        variables[count + 1] = NULL;
    }
    fclose(file);
    return variables;
}

typedef enum {
    STAT_PARENT = 4,
    STAT_START = 22
} stat_field;

/* The second field is a name in brackets, which may hold anything. */
static uint64_t read_stat(pid_t process, stat_field field)
{
    char line[1024] = "";
    FILE *file = open_about(process, "stat");
    if (!file)
        return 0;
    const char *at = fread(line, 1, sizeof line - 1, file) > 0 ? strrchr(line, ')') : NULL;
    fclose(file);
    for (unsigned number = 2; at && number < field; number++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

/* The nearest ancestor that is no part of the same rank, as a wrapper script is. */
static pid_t launcher_of(pid_t process, weir_placement own)
{
    for (unsigned step = 0; step < MOST_ANCESTORS; step++) {
        process = (pid_t)read_stat(process, STAT_PARENT);
        char **variables = read_variables(process);
        weir_placement above = weir_launcher_placement(variables);
        free_variables(variables);
        if (above.rank != own.rank || above.local_rank != own.local_rank || above.ranks_on_node != own.ranks_on_node)
            break;
    }
    return process;
}

/* MPICH's Hydra and MVAPICH's launcher name no job, but one process of theirs starts all of a node's ranks. */
static uint64_t job_of(pid_t process, char *const *variables)
{
    weir_placement place = weir_launcher_placement(variables);
    uint64_t hash = WEIR_HASH_START;
    bool named = false;
    for (size_t index = 0; index < WEIR_COUNT(job_variables); index++) {
        const char *value = weir_variable_in(variables, job_variables[index]);
        hash = weir_hash_text(hash, value);
        named |= value != NULL;
    }
    named &= !weir_variable_in(variables, "MPI_LOCALNRANKS") && !weir_variable_in(variables, "MV2_COMM_WORLD_RANK");
    return named || place.ranks_on_node == 1 ? hash : hash + (uint64_t)launcher_of(process, place);
}

uint64_t weir_job_id(void)
{
    return job_of(getpid(), environ);
}

void weir_job_visit(weir_job_visitor *visit, void *context)
{
    uint64_t job = weir_job_id();
    DIR *processes = opendir("/proc");
    if (!processes)
        return;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        struct stat facts;
        pid_t process = weir_launcher_number(entry->d_name);
        if (process <= 0 || process == getpid() || fstatat(dirfd(processes), entry->d_name, &facts, 0) != 0 ||
            facts.st_uid != geteuid())
            continue;
        char **variables = read_variables(process);
        if (variables && job_of(process, variables) == job)
            visit(variables, read_stat(process, STAT_START), context);
        free_variables(variables);
    }
    closedir(processes);
}

static void raise_to_local_rank(char *const *variables, uint64_t started, void *context)
{
    (void)started;
    int *highest = context;
    int rank = weir_launcher_placement(variables).local_rank;
    *highest = rank > *highest ? rank : *highest;
}

unsigned weir_job_ranks_on_node(void)
{
    static int highest_seen;
    weir_placement place = weir_launcher_placement(environ);
    if (!place.estimated || place.ranks_on_node == 1)
        return place.ranks_on_node;
    weir_job_visit(raise_to_local_rank, &highest_seen);
    return (unsigned)weir_max(place.ranks_on_node, (size_t)highest_seen + 1);
}

bool weir_job_started_with(const char *name, const char *value)
{
    char **variables = read_variables(getpid());
    const char *first = weir_variable_in(variables, name);
    bool same = first && strcmp(first, value) == 0;
    free_variables(variables);
    return same;
}
