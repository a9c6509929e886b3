#include "aggregator/util/heap.h"

void heap_push(struct heap *heap, double key, size_t item)
{
    size_t place = heap->entries.count;
    VECTOR_ADD(heap->entries)->key = key;
    struct heap_entry *entries = heap->entries.items;
    for (; place > 0 && entries[(place - 1) / 2].key < key; place = (place - 1) / 2)
        entries[place] = entries[(place - 1) / 2];
    entries[place] = (struct heap_entry){key, item};
}

struct heap_entry heap_pop(struct heap *heap)
{
    struct heap_entry *entries = heap->entries.items;
    struct heap_entry top = entries[0];
    size_t count = --heap->entries.count;
    size_t place = 0;
    for (size_t child = 1; child < count; child = 2 * place + 1) {
        child += child + 1 < count && entries[child + 1].key > entries[child].key;
        if (entries[child].key <= entries[count].key)
            break;
        entries[place] = entries[child];
        place = child;
    }
    entries[place] = entries[count];
    return top;
}
