#include "lib/backend/host_room.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *weir_system_root = "";

typedef struct {
    const char *controller; /* As /proc/self/cgroup names it, before the group's path. */
    const char *mount;
    const char *limit;
    const char *usage;
    const char *caches[2]; /* In memory.stat. */
} hierarchy;

static const hierarchy hierarchies[] = {
    {"0::", "/sys/fs/cgroup", "memory.max", "memory.current", {"active_file ", "inactive_file "}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_active_file ", "total_inactive_file "}},
};

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s%s/%s", weir_system_root, folder, name);
    return (size_t)length < sizeof path ? fopen(path, "re") : NULL;
}

/* The number after `key` on the first line that starts with it. */
static size_t figure_in(const char *folder, const char *name, const char *key, size_t fallback)
{
    char line[128];
    bool found = false;
    FILE *file = open_in(folder, name);
    if (!file)
        return fallback;
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, key, strlen(key)) == 0;
    fclose(file);
    if (!found)
        return fallback;
    const char *digits = line + strlen(key) + strspn(line + strlen(key), " ");
    return isdigit((unsigned char)*digits) ? strtoull(digits, NULL, 10) : fallback;
}

static size_t room_in_group(const hierarchy *kind, const char *folder, size_t room)
{
    size_t limit = figure_in(folder, kind->limit, "", SIZE_MAX);
    size_t used = limit == SIZE_MAX ? 0 : figure_in(folder, kind->usage, "", 0);
    if (used <= limit && limit - used >= room)
        return room;
    for (size_t index = 0; index < WEIR_COUNT(kind->caches); index++)
        used -= weir_min(used, figure_in(folder, "memory.stat", kind->caches[index], 0));
    return weir_min(room, limit - weir_min(limit, used));
}

static size_t limit_of_group(const hierarchy *kind, const char *folder, size_t limit)
{
    return weir_min(limit, figure_in(folder, kind->limit, "", SIZE_MAX));
}

/* Lowers `bytes` to what one group allows. */
typedef size_t group_measure(const hierarchy *kind, const char *folder, size_t bytes);

/* Any group above may have the tightest limit. A container sees only the upper folders of its path. */
static size_t least_along(const hierarchy *kind, const char *group, group_measure *measure, size_t bytes)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%.*s", kind->mount, (int)strcspn(group, "\n"), group);
    for (char *end = folder + strlen(folder); end && end >= folder + strlen(kind->mount); end = strrchr(folder, '/')) {
        *end = '\0';
        bytes = measure(kind, folder, bytes);
    }
    return bytes;
}

static size_t least_in_groups(group_measure *measure, size_t bytes)
{
    char line[PATH_MAX / 4];
    FILE *groups = open_in("/proc/self", "cgroup");
    if (!groups)
        return bytes;
    while (fgets(line, sizeof line, groups)) {
        for (const hierarchy *kind = hierarchies; kind < hierarchies + WEIR_COUNT(hierarchies); kind++) {
            const char *match = strstr(line, kind->controller);
            if (match)
                bytes = least_along(kind, match + strlen(kind->controller), measure, bytes);
        }
    }
    fclose(groups);
    return bytes;
}

size_t weir_host_memory(void)
{
    return least_in_groups(limit_of_group, (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize());
}

size_t weir_host_room(void)
{
    size_t room = figure_in("/proc", "meminfo", "MemAvailable:", SIZE_MAX);
    if (room != SIZE_MAX)
        room = (room + figure_in("/proc", "meminfo", "SwapFree:", 0)) * 1024;
    return least_in_groups(room_in_group, room);
}
