#include "cli/trace/umpire_event.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "cli/trace/cells.h"

static umpire_action find_action(const char *name)
{
    static const struct {
        const char *name;
        umpire_action action;
    } actions[] = {
        {"allocate", UMPIRE_ALLOCATE},
        {"deallocate", UMPIRE_DEALLOCATE},
        {"named_allocate", UMPIRE_ALLOCATE},
        {"allocate_resource", UMPIRE_ALLOCATE},
        {"deallocate_resource", UMPIRE_DEALLOCATE},
        {"make_memory_resource", UMPIRE_RESOURCE},
        {"makeMemoryResource", UMPIRE_RESOURCE},
        {"make_allocator", UMPIRE_ALLOCATOR},
        {"makeAllocator", UMPIRE_ALLOCATOR},
        {"reallocate", UMPIRE_REALLOCATE},
        {"reallocate_ex", UMPIRE_REALLOCATE},
        {"release", UMPIRE_RELEASE},
    };
    for (size_t index = 0; index < sizeof actions / sizeof *actions; index++) {
        if (strcmp(name, actions[index].name) == 0)
            return actions[index].action;
    }
    return UMPIRE_OTHER;
}

static bool skip(char **at, const char *text)
{
    size_t length = strlen(text);
    bool found = strncmp(*at, text, length) == 0;
    *at += found ? length : 0;
    return found;
}

static bool take_number(char **at, const char *before, int base, uint64_t *number)
{
    if (!skip(at, before) || !isdigit((unsigned char)**at))
        return false;
    *number = strtoull(*at, at, base);
    return true;
}

/* Umpire prints these lines from fixed patterns. Matching them is twenty times faster than parsing JSON, and also
 * takes an allocation's name, which Umpire does not escape. */
static bool match_call(char *at, umpire_event *event)
{
    if (!skip(&at, "{\"category\":\"operation\",\"name\":\""))
        return false;
    bool frees = skip(&at, "de");
    bool is_named = !frees && skip(&at, "named_");
    if (!skip(&at, "allocate\",") ||
        (!frees && (!take_number(&at, "\"numeric_args\":{\"size\":", 10, &event->bytes) || !skip(&at, "},"))) ||
        !take_number(&at, "\"string_args\":{\"allocator_ref\":\"", 16, &event->allocator) ||
        !take_number(&at, "\",\"pointer\":\"", 16, &event->pointer) ||
        (is_named && !skip(&at, "\",\"allocation_name\":\"")))
        return false;
    static const char tags[] = "\"},\"tags\":{\"replay\":\"true\"},\"timestamp\":";
    char *name = at;
    char *name_end = is_named ? strstr(name, tags) : name;
    at = name_end;
    if (!at || !take_number(&at, tags, 10, &event->nanoseconds) || strcmp(at, "}") != 0)
        return false;
    *name_end = '\0';
    event->name = name;
    event->action = frees ? UMPIRE_DEALLOCATE : UMPIRE_ALLOCATE;
    return true;
}

/* The keys of the two forms differ in where they are, so every group is searched. */
static json_t *find(const json_t *line, const char *key)
{
    static const char *const groups[] = {"string_args", "numeric_args", "tags", "payload", "result"};
    json_t *found = NULL;
    for (size_t index = 0; !found && index < sizeof groups / sizeof *groups; index++)
        found = json_object_get(json_object_get(line, groups[index]), key);
    return found;
}

static json_t *either(json_t *first, json_t *second)
{
    return first ? first : second;
}

static uint64_t address_of(source *input, const json_t *value)
{
    uint64_t address = 0;
    if (value && (!json_is_string(value) || !cell_address(json_string_value(value), &address)))
        source_fail(input, "a pointer or an allocator_ref is not a hexadecimal address in quotes");
    return address;
}

/* Tools that filter JSON may write a time as a real number. */
static uint64_t time_of(source *input, const json_t *value)
{
    double time = json_number_value(value);
    if (value && !json_is_null(value) && !(json_is_number(value) && time >= 0 && time < (double)INT64_MAX))
        source_fail(input, "the timestamp is not a number of nanoseconds");
    return input->failed ? 0 : json_is_real(value) ? (uint64_t)time : (uint64_t)json_integer_value(value);
}

static void take_fields(source *input, umpire_event *event)
{
    static const char *const argument_keys[UMPIRE_MAX_ARGUMENTS] = {"arg0", "arg1", "arg2", "arg3"};
    const json_t *line = event->json;
    json_t *result = json_object_get(line, "result");
    json_t *pointer = either(find(line, "pointer"), either(find(line, "memory_ptr"), find(line, "new_ptr")));
    json_t *size = find(line, "size");
    event->nanoseconds = time_of(input, json_object_get(line, "timestamp"));
    event->allocator = address_of(input, either(find(line, "allocator_ref"), json_is_string(result) ? result : NULL));
    event->pointer = address_of(input, pointer);
    event->old_pointer = address_of(input, either(find(line, "current_ptr"), find(line, "ptr")));
    event->bytes = (uint64_t)json_integer_value(size);
    event->name = json_string_value(
        either(find(line, "allocation_name"), either(find(line, "name"), find(line, "allocator_name"))));
    for (size_t index = 0; index < UMPIRE_MAX_ARGUMENTS; index++)
        event->arguments[index] =
            json_string_value(either(find(line, argument_keys[index]), json_array_get(find(line, "args"), index)));

    bool makes = event->action == UMPIRE_ALLOCATE || event->action == UMPIRE_ALLOCATOR;
    /* The replay form logs these before the call too, without a result. */
    if (makes && !result && json_object_get(line, "payload"))
        event->action = UMPIRE_OTHER;
    else if ((size || event->action == UMPIRE_ALLOCATE) && (!json_is_integer(size) || json_integer_value(size) < 0))
        source_fail(input, "the size is missing, or is not a whole number of bytes");
    else if ((event->action == UMPIRE_ALLOCATE || event->action == UMPIRE_DEALLOCATE) && !pointer)
        source_fail(input, "the pointer is missing");
}

static void parse_line(source *input, const char *line, umpire_event *event)
{
    json_error_t error;
    *event = (umpire_event){.json = json_loads(line, 0, &error)};
    const char *name =
        json_string_value(either(json_object_get(event->json, "name"), json_object_get(event->json, "event")));
    if (!event->json && input->line_is_open)
        input->cut_off = true;
    else if (!event->json)
        source_fail(input, "the line is not JSON: %s", error.text);
    else if (!name)
        source_fail(input, "the line is not one of Umpire's events, which have a name");
    else if ((event->action = find_action(name)) != UMPIRE_OTHER)
        take_fields(input, event);
}

bool umpire_next_event(source *input, umpire_event *event)
{
    umpire_event_release(event);
    char *line = source_line(input);
    if (!line)
        return false;
    line += strspn(line, " \t");
    if (*line && *line != '#' && !match_call(line, event))
        parse_line(input, line, event);
    return !input->failed;
}

void umpire_event_release(umpire_event *event)
{
    json_decref(event->json);
    *event = (umpire_event){0};
}
