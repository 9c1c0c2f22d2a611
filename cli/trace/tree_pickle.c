/* tree_pickle.c: the part of Python's pickle protocols 2 to 5 that builds plain data. Every other opcode is refused,
 * and nothing here could import or call anything. Python's own reader would run a file's code, and C has no other. */
#include <stdlib.h>
#include <string.h>

#include "cli/trace/table.h"
#include "cli/trace/tree.h"

/* The names are those of Python's pickletools. */
enum {
    MARK = '(',
    EMPTY_TUPLE = ')',
    STOP = '.',
    BINBYTES = 'B',
    SHORT_BINBYTES = 'C',
    BINFLOAT = 'G',
    BININT = 'J',
    BININT1 = 'K',
    BININT2 = 'M',
    NONE = 'N',
    BINUNICODE = 'X',
    EMPTY_LIST = ']',
    APPEND = 'a',
    APPENDS = 'e',
    BINGET = 'h',
    LONG_BINGET = 'j',
    BINPUT = 'q',
    LONG_BINPUT = 'r',
    SETITEM = 's',
    TUPLE = 't',
    SETITEMS = 'u',
    EMPTY_DICT = '}',
    PROTO = 0x80,
    TUPLE1 = 0x85,
    TUPLE2 = 0x86,
    TUPLE3 = 0x87,
    NEWTRUE = 0x88,
    NEWFALSE = 0x89,
    LONG1 = 0x8A,
    SHORT_BINUNICODE = 0x8C,
    MEMOIZE = 0x94,
    FRAME = 0x95
};

/* The bytes of the little-endian number that follows each opcode. */
static const uint8_t operand_bytes[256] = {
    [BINBYTES] = 4,    [SHORT_BINBYTES] = 1, [BINFLOAT] = 8, [BININT] = 4,      [BININT1] = 1,
    [BININT2] = 2,     [BINUNICODE] = 4,     [BINGET] = 1,   [LONG_BINGET] = 4, [BINPUT] = 1,
    [LONG_BINPUT] = 4, [PROTO] = 1,          [LONG1] = 1,    [FRAME] = 8,       [SHORT_BINUNICODE] = 1};

typedef struct {
    tree *data;
    source *input;
    tree_value *stack;
    size_t height;
    size_t stack_room;
    size_t marks[TREE_MAX_DEPTH];
    size_t mark_count;
    tree_value *memo;
    size_t memo_count;
} unpickler;

static bool fail_damaged(unpickler *self)
{
    return source_fail(self->input, "the pickle is damaged");
}

static bool have_bytes(unpickler *self, size_t count)
{
    return (size_t)(self->input->end - self->input->at) >= count || source_fill(self->input, count) ||
           source_fail(self->input, "the pickle ends early, and a part of a snapshot cannot be read");
}

static uint64_t take_unsigned(unpickler *self, size_t count)
{
    uint64_t number = 0;
    if (!have_bytes(self, count))
        return 0;
    for (size_t index = 0; index < count; index++)
        number |= (uint64_t)(unsigned char)*self->input->at++ << 8 * index;
    return number;
}

static void skip_bytes(unpickler *self, uint64_t count)
{
    while (count-- > 0 && have_bytes(self, 1))
        self->input->at++;
}

static void push(unpickler *self, tree_value value)
{
    if (self->height == self->stack_room)
        self->stack = grow_array(self->stack, self->stack_room++, sizeof value);
    self->stack[self->height++] = value;
}

static void push_node(unpickler *self, tree_type type, int64_t integer)
{
    push(self, tree_add(self->data, (tree_node){.type = (uint8_t)type, .integer = integer}));
}

static void push_text(unpickler *self, uint64_t length)
{
    size_t kept = length < TREE_MAX_TEXT ? length : TREE_MAX_TEXT;
    if (!have_bytes(self, kept))
        return;
    push(self, tree_add_text(self->data, self->input->at, kept));
    self->input->at += kept;
    skip_bytes(self, length - kept);
}

/* One of more than 64 bits is no size or address. */
static void push_long(unpickler *self, size_t length)
{
    if (length > sizeof(uint64_t)) {
        skip_bytes(self, length);
        push_node(self, TREE_OTHER, 0);
        return;
    }
    uint64_t sign = length ? (uint64_t)1 << (8 * length - 1) : 0;
    push_node(self, TREE_INTEGER, (int64_t)((take_unsigned(self, length) ^ sign) - sign));
}

/* How many values are above the last mark. */
static size_t open_values(const unpickler *self)
{
    return self->height - (self->mark_count ? self->marks[self->mark_count - 1] : 0);
}

static size_t pop_mark(unpickler *self)
{
    size_t count = open_values(self);
    if (self->mark_count > 0)
        self->mark_count--;
    else
        fail_damaged(self);
    return count;
}

static void push_mark(unpickler *self)
{
    if (self->mark_count < TREE_MAX_DEPTH)
        self->marks[self->mark_count++] = self->height;
    else
        source_fail(self->input, "the data is nested more than %d deep", TREE_MAX_DEPTH);
}

/* Moves the top values into the container beneath them. */
static void fill(unpickler *self, tree_type type, size_t count)
{
    if (open_values(self) <= count || (type == TREE_DICT && count % 2 != 0) ||
        tree_type_of(self->data, self->stack[self->height - count - 1]) != type) {
        fail_damaged(self);
        return;
    }
    self->height -= count;
    tree_append(self->data, self->stack[self->height - 1], self->stack + self->height, count);
}

static void push_tuple(unpickler *self, size_t count)
{
    if (open_values(self) < count) {
        fail_damaged(self);
        return;
    }
    tree_value tuple = tree_add(self->data, (tree_node){.type = TREE_LIST});
    self->height -= count;
    if (count > 0)
        tree_append(self->data, tuple, self->stack + self->height, count);
    push(self, tuple);
}

/* Picklers number the memo in order, so a file cannot ask for a huge one. */
static void remember(unpickler *self, uint64_t index)
{
    if (open_values(self) == 0 || index > self->memo_count) {
        fail_damaged(self);
        return;
    }
    if (index == self->memo_count)
        self->memo = grow_array(self->memo, self->memo_count++, sizeof(tree_value));
    self->memo[index] = self->stack[self->height - 1];
}

static void recall(unpickler *self, uint64_t index)
{
    if (self->memo && index < self->memo_count)
        push(self, self->memo[index]);
    else
        fail_damaged(self);
}

static void step(unpickler *self, unsigned opcode)
{
    uint64_t operand = take_unsigned(self, operand_bytes[opcode]);
    switch (opcode) {
    case PROTO:
    case FRAME:
        break;
    case NONE:
        push(self, 0);
        break;
    case NEWTRUE:
    case NEWFALSE:
    case BINFLOAT:
        push_node(self, TREE_OTHER, 0);
        break;
    case BININT:
    case BININT1:
    case BININT2:
        push_node(self, TREE_INTEGER, (int32_t)operand);
        break;
    case LONG1:
        push_long(self, operand);
        break;
    case BINUNICODE:
    case SHORT_BINUNICODE:
    case BINBYTES:
    case SHORT_BINBYTES:
        push_text(self, operand);
        break;
    case EMPTY_LIST:
    case EMPTY_TUPLE:
    case EMPTY_DICT:
        push_node(self, opcode == EMPTY_DICT ? TREE_DICT : TREE_LIST, 0);
        break;
    case MARK:
        push_mark(self);
        break;
    case APPEND:
    case APPENDS:
        fill(self, TREE_LIST, opcode == APPEND ? 1 : pop_mark(self));
        break;
    case SETITEM:
    case SETITEMS:
        fill(self, TREE_DICT, opcode == SETITEM ? 2 : pop_mark(self));
        break;
    case TUPLE:
    case TUPLE1:
    case TUPLE2:
    case TUPLE3:
        push_tuple(self, opcode == TUPLE ? pop_mark(self) : opcode - TUPLE1 + 1);
        break;
    case MEMOIZE:
    case BINPUT:
    case LONG_BINPUT:
        remember(self, opcode == MEMOIZE ? self->memo_count : operand);
        break;
    case BINGET:
    case LONG_BINGET:
        recall(self, operand);
        break;
    default:
        source_fail(self->input,
                    "the pickle has opcode 0x%02X, which is not plain data; weir never runs a pickle, and reads only "
                    "the snapshots of torch.cuda.memory._dump_snapshot",
                    opcode);
    }
}

tree_value tree_from_pickle(tree *self)
{
    unpickler reader = {.data = self, .input = self->input};
    for (unsigned opcode; (opcode = (unsigned)take_unsigned(&reader, 1)) != STOP && !self->input->failed;)
        step(&reader, opcode);
    tree_value root = reader.height == 1 && reader.mark_count == 0 ? reader.stack[0] : 0;
    if (!root)
        fail_damaged(&reader);
    free(reader.stack);
    free(reader.memo);
    return root;
}
