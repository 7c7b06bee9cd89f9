#include "report/profile/call_tree.h"

struct node {
    const char *name;
    uint32_t parent, first_child, next_sibling; // 0 is the node above the roots
    uint64_t self, total;
};

struct builder {
    const struct profile *profile;
    VEC(struct node) nodes;
    struct map children; // parent and name to node
    struct map leaves;   // root and stack to node
};

// `key` is the name's string, or another number that stands for it.
static uint32_t child_named(struct builder *builder, uint32_t parent, uint32_t key,
                            const char *name) {
    uint64_t edge = (uint64_t)parent << 32 | key;
    size_t child = map_get(&builder->children, edge);
    if (!child) {
        child = builder->nodes.count;
        vec_push(&builder->nodes, {name, parent});
        map_put(&builder->children, edge, child);
    }
    return (uint32_t)child;
}

static uint32_t child_of(struct builder *builder, uint32_t parent, uint32_t name) {
    return child_named(builder, parent, name, profile_string(builder->profile, name));
}

static uint32_t descend(struct builder *builder, uint32_t node, const struct profile_stack *stack) {
    if (stack->end != END_COMPLETE)
        node = child_named(builder, node, UINT32_MAX - stack->end, early_end_name(stack->end));
    for (size_t i = stack->depth; i--;) {
        const struct profile_location *at = &builder->profile->locations.items[stack->locations[i]];
        for (size_t frame = at->name_count; frame--;)
            node = child_of(builder, node, at->names[frame]);
    }
    return node;
}

static void add_sample(struct builder *builder, const struct profile_sample *sample) {
    const struct profile *profile = builder->profile;
    const struct profile_labels *labels = &sample->labels;
    uint32_t root = profile->has_several_programs ? child_of(builder, 0, labels->process) : 0;
    root = labels->thread ? child_of(builder, root, labels->thread)
                          : child_named(builder, root, 0, "goroutines");
    uint64_t key = (uint64_t)root << 32 | sample->stack;
    size_t leaf = map_get(&builder->leaves, key);
    if (!leaf) {
        leaf = descend(builder, root, &profile->stacks.items[sample->stack]);
        map_put(&builder->leaves, key, leaf);
    }
    builder->nodes.items[leaf].self += sample->count;
}

static int by_parent_and_name(const void *left, const void *right, void *nodes) {
    const struct node *a = (struct node *)nodes + *(const uint32_t *)left;
    const struct node *b = (struct node *)nodes + *(const uint32_t *)right;
    return COMPARE(a->parent, b->parent) ?: strcmp(a->name, b->name);
}

static void link_and_sum(struct node *nodes, size_t count) {
    uint32_t *order = NEW_ARRAY(uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order + 1, count - 1, sizeof *order, by_parent_and_name, nodes);
    // A node is younger than its parent, so its own children have been added by then.
    for (size_t i = count; --i;) {
        struct node *node = &nodes[order[i]], *parent = &nodes[node->parent];
        node->next_sibling = parent->first_child;
        parent->first_child = order[i];
        node->total += node->self;
        parent->total += node->total;
    }
    free(order);
}

struct call_tree call_tree_of(const struct profile *profile) {
    struct builder builder = {profile};
    vec_push(&builder.nodes, {""});
    vec_each (sample, &profile->samples)
        add_sample(&builder, sample);
    struct node *nodes = builder.nodes.items;
    link_and_sum(nodes, builder.nodes.count);
    struct call_tree tree = {0};
    for (uint32_t at = nodes->first_child, depth = 0; at;) {
        vec_push(&tree, {nodes[at].name, depth, nodes[at].self, nodes[at].total});
        if (nodes[at].first_child) {
            at = nodes[at].first_child;
            depth++;
            continue;
        }
        for (; at && !nodes[at].next_sibling; depth--)
            at = nodes[at].parent;
        at = nodes[at].next_sibling;
    }
    vec_free(&builder.nodes);
    map_free(&builder.children);
    map_free(&builder.leaves);
    return tree;
}
