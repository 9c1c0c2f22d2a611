/* graphs.c: recorded work with its dependencies. A launch spreads it over queues that add no order of their own. */
#include <stdlib.h>

#include "test/fake/model.h"

typedef struct watcher {
    void (*gone)(void *);
    void *argument;
    struct watcher *next;
} watcher;

struct model_graph {
    unsigned references;
    size_t count;
    model_node **nodes; /* Each comes after its parents. */
    watcher *watchers;
    model_clock launches;
    model_graph *next; /* Among the unreferenced. */
};

static model_graph *unreferenced;
static size_t graph_count;

model_graph *model_graph_new(void)
{
    graph_count++;
    return model_graph_retain(model_new(sizeof(model_graph)));
}

model_graph *model_graph_retain(model_graph *graph)
{
    graph->references++;
    return graph;
}

model_node *model_graph_add(model_graph *graph, int device, model_work work, model_node *const *parents, size_t count)
{
    model_node *node = model_new(sizeof *node + count * sizeof(model_node *));
    *node = (model_node){
        .work = work, .device = device, .index = graph->count, .loose = fake_gpu.loosens_edges, .count = count};
    for (size_t index = 0; index < count; index++)
        node->parents[index] = parents[index];
    graph->nodes = model_make_room(graph->nodes, graph->count, sizeof(model_node *));
    return graph->nodes[graph->count++] = node;
}

bool model_graph_ends_in(const model_graph *graph, model_node *const *last, size_t count)
{
    bool *covered = model_new(graph->count + 1);
    size_t left = graph->count;
    for (size_t index = 0; index < count; index++)
        covered[last[index]->index] = true;
    for (; left > 0 && covered[left - 1]; left--) {
        for (size_t index = 0; index < graph->nodes[left - 1]->count; index++)
            covered[graph->nodes[left - 1]->parents[index]->index] = true;
    }
    free(covered);
    return left == 0;
}

void model_graph_watch(model_graph *graph, void (*gone)(void *), void *argument)
{
    watcher *added = model_new(sizeof *added);
    *added = (watcher){gone, argument, graph->watchers};
    graph->watchers = added;
}

void model_graph_launch(model_graph *graph, model_queue *queue, model_clock *previous)
{
    model_clock start = model_queue_now(queue);
    model_clock *ends = model_new((graph->count + 1) * sizeof *ends);
    model_join(&start, previous);
    *previous = start;
    for (size_t index = 0; index < graph->count; index++) {
        const model_node *node = graph->nodes[index];
        ends[index] = start;
        for (size_t parent = 0; parent < node->count; parent++)
            model_join(&ends[index], &ends[node->parents[parent]->index]);
        model_place_after(node->device, node->work, &ends[index]);
        model_join(previous, &ends[index]);
    }
    free(ends);
    model_join(&graph->launches, previous);
    model_queue_wait(queue, previous);
    model_advance();
}

void model_graph_release(model_graph *graph)
{
    if (--graph->references > 0)
        return;
    graph->next = unreferenced;
    unreferenced = graph;
    model_end_graphs();
}

/* A watcher learns that the launches are done, and so the host knows. */
static void end(model_graph *graph)
{
    if (graph->watchers)
        model_host_poll(&graph->launches);
    for (watcher *each = graph->watchers, *next; each; each = next) {
        next = each->next;
        model_call_back(each->gone, each->argument);
        free(each);
    }
    for (size_t index = 0; index < graph->count; index++)
        free(graph->nodes[index]);
    free(graph->nodes);
    free(graph);
    graph_count--;
}

void model_end_graphs(void)
{
    for (model_graph **link = &unreferenced; *link;) {
        model_graph *graph = *link;
        if (!model_is_reached(&graph->launches)) {
            link = &graph->next;
            continue;
        }
        *link = graph->next;
        end(graph);
        link = &unreferenced; /* The lock was released. */
    }
}

size_t fake_graph_count(void)
{
    model_lock();
    size_t count = graph_count;
    model_unlock();
    return count;
}
