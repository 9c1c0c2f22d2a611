#include "lib/config/launcher.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The innermost launcher comes first, since a batch system's variables may be those of the launcher itself. */
static const char *const rank_variables[] = {
    "RANK",     "OMPI_COMM_WORLD_RANK", "PMIX_RANK",      "MV2_COMM_WORLD_RANK",
    "PMI_RANK", "PALS_RANKID",          "FLUX_TASK_RANK", "SLURM_PROCID"};
static const struct {
    const char *ranks;
    const char *rank;
} node_variables[] = {
    {"LOCAL_WORLD_SIZE", "LOCAL_RANK"},
    {"OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
    {"MV2_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_RANK"},
    {"MPI_LOCALNRANKS", "MPI_LOCALRANKID"},
    {"PALS_LOCAL_SIZE", "PALS_LOCAL_RANKID"},
    {"PMI_LOCAL_SIZE", "PMI_LOCAL_RANK"},
};

/* Moves `*text` past the number. */
static bool read_number(const char **text, unsigned *number)
{
    enum {
        MAX_DIGITS = 9
    };
    size_t digits = strspn(*text, "0123456789");
    if (digits == 0 || digits > MAX_DIGITS)
        return false;
    *number = (unsigned)strtoul(*text, NULL, 10);
    *text += digits;
    return true;
}

int weir_launcher_number(const char *text)
{
    unsigned number;
    return text && read_number(&text, &number) && *text == '\0' ? (int)number : -1;
}

const char *weir_variable_in(char *const *variables, const char *name)
{
    size_t length = strlen(name);
    for (; variables && *variables; variables++) {
        if (strncmp(*variables, name, length) == 0 && (*variables)[length] == '=')
            return *variables + length + 1;
    }
    return NULL;
}

static int number_in(char *const *variables, const char *name)
{
    return weir_launcher_number(weir_variable_in(variables, name));
}

/* Flux gives only the job's totals, so this is the most that a node has if they are spread evenly. 0 without Flux. */
static int flux_tasks_on_node(char *const *variables)
{
    int tasks = number_in(variables, "FLUX_JOB_SIZE");
    int nodes = number_in(variables, "FLUX_JOB_NNODES");
    int least = number_in(variables, "FLUX_TASK_LOCAL_ID") + 1;
    int even = tasks > 0 && nodes > 0 ? (tasks + nodes - 1) / nodes : 0;
    int rank = number_in(variables, "FLUX_TASK_RANK");
    if (rank >= 0 && least > 0 && even > least + (tasks - 1 - rank)) /* The job has too few ranks after this one. */
        even = least + (tasks - 1 - rank);
    return even > least ? even : least;
}

/* Slurm lists the tasks of each node in turn, as in "4(x2),3". 0 if this node is not in the list. */
static int slurm_tasks_on_node(char *const *variables)
{
    const char *list = weir_variable_in(variables, "SLURM_STEP_TASKS_PER_NODE");
    int named = number_in(variables, "SLURM_NODEID");
    unsigned node = named < 0 ? 0 : (unsigned)named;
    for (unsigned tasks; list && read_number(&list, &tasks);) {
        unsigned nodes = 1;
        if (strncmp(list, "(x", 2) == 0) {
            list += 2;
            read_number(&list, &nodes);
        }
        if (node < nodes)
            return (int)tasks;
        node -= nodes;
        list += strspn(list, "),");
    }
    return 0;
}

weir_placement weir_launcher_placement(char *const *variables)
{
    int rank = WEIR_NO_RANK;
    int ranks = 0;
    const char *local = NULL;
    bool estimated = false;
    for (size_t index = 0; rank < 0 && index < WEIR_COUNT(rank_variables); index++)
        rank = number_in(variables, rank_variables[index]);
    for (size_t index = 0; ranks <= 0 && index < WEIR_COUNT(node_variables); index++) {
        ranks = number_in(variables, node_variables[index].ranks);
        local = node_variables[index].rank;
    }
    if (ranks <= 0) {
        ranks = flux_tasks_on_node(variables);
        local = "FLUX_TASK_LOCAL_ID";
        estimated = ranks > 0;
    }
    if (ranks <= 0) {
        ranks = slurm_tasks_on_node(variables);
        local = "SLURM_LOCALID";
    }
    return (weir_placement){rank, number_in(variables, local), ranks > 0 ? (unsigned)ranks : 1, estimated};
}

unsigned weir_launcher_rank(void)
{
    int rank = weir_launcher_placement(environ).rank;
    return rank == WEIR_NO_RANK ? 0 : (unsigned)rank;
}

/* The letter of the escape that the pattern starts with, or 0. */
static char escape_at(const char *pattern)
{
    return (char)(*pattern == '%' && strchr("pr%", pattern[1]) ? pattern[1] : '\0');
}

bool weir_expand_file_name(const char *pattern, char name[PATH_MAX])
{
    size_t length = 0;
    for (; *pattern && length < PATH_MAX; pattern += escape_at(pattern) ? 2 : 1) {
        char escape = escape_at(pattern);
        if (escape == 'p' || escape == 'r')
            length += (size_t)snprintf(name + length, PATH_MAX - length, "%u",
                                       escape == 'p' ? (unsigned)getpid() : weir_launcher_rank());
        else
            name[length++] = *pattern;
    }
    name[weir_min(length, PATH_MAX - 1)] = '\0';
    return length < PATH_MAX;
}

bool weir_file_name_is_personal(const char *pattern)
{
    for (; *pattern; pattern += escape_at(pattern) ? 2 : 1) {
        if (escape_at(pattern) == 'p' || escape_at(pattern) == 'r')
            return true;
    }
    return false;
}
