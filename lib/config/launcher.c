#include "lib/config/launcher.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The innermost launcher comes first, since a batch system's variables may be those of the launcher itself. */
static const char *const rank_variables[] = {"RANK",     "OMPI_COMM_WORLD_RANK", "PMIX_RANK",    "MV2_COMM_WORLD_RANK",
                                             "PMI_RANK", "PALS_RANKID",          "SLURM_PROCID", NULL};
static const char *const node_size_variables[] = {"LOCAL_WORLD_SIZE",
                                                  "OMPI_COMM_WORLD_LOCAL_SIZE",
                                                  "MV2_COMM_WORLD_LOCAL_SIZE",
                                                  "MPI_LOCALNRANKS",
                                                  "PALS_LOCAL_SIZE",
                                                  "PMI_LOCAL_SIZE",
                                                  NULL};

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

static unsigned first_of(const char *const *variables)
{
    for (unsigned number; *variables; variables++) {
        const char *text = getenv(*variables);
        if (text && read_number(&text, &number) && *text == '\0')
            return number;
    }
    return 0;
}

static unsigned value_of(const char *variable)
{
    return first_of((const char *const[]){variable, NULL});
}

/* Slurm lists the tasks of each node in turn, as in "4(x2),3". 0 if this node is not in the list. */
static unsigned slurm_tasks_on_node(void)
{
    const char *list = getenv("SLURM_STEP_TASKS_PER_NODE");
    unsigned node = value_of("SLURM_NODEID");
    for (unsigned tasks; list && read_number(&list, &tasks);) {
        unsigned nodes = 1;
        if (strncmp(list, "(x", 2) == 0) {
            list += 2;
            read_number(&list, &nodes);
        }
        if (node < nodes)
            return tasks;
        node -= nodes;
        list += strspn(list, "),");
    }
    return 0;
}

unsigned weir_launcher_rank(void)
{
    return first_of(rank_variables);
}

unsigned weir_launcher_ranks_on_node(void)
{
    unsigned ranks = first_of(node_size_variables);
    ranks = ranks ? ranks : slurm_tasks_on_node();
    return ranks ? ranks : 1;
}

unsigned weir_launcher_ranks_per_device(int visible_devices)
{
    unsigned devices = (unsigned)weir_max(value_of("SLURM_GPUS_ON_NODE"), (size_t)visible_devices);
    return devices ? (weir_launcher_ranks_on_node() + devices - 1) / devices : 1;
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
