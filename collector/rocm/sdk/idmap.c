#include "collector/rocm/sdk/idmap.h"

#include "collector/rocm/sdk/client.h"

/* 0 is an id like any other, but no key of a handlemap. */
static uint64_t key_of(uint64_t id)
{
    return id + 1;
}

bool idmap_put(struct idmap *map, uint64_t id, uint64_t value)
{
    if (!client_lock(&map->lock))
        return false;
    uint64_t *place = handlemap_insert(&map->values, key_of(id));
    if (place)
        *place = value;
    pthread_mutex_unlock(&map->lock);
    return place != NULL;
}

static uint64_t find(const struct idmap *map, uint64_t id)
{
    const uint64_t *place = handlemap_find(&map->values, key_of(id));
    return place ? *place : 0;
}

uint64_t idmap_get(struct idmap *map, uint64_t id)
{
    if (!client_lock(&map->lock))
        return 0;
    uint64_t value = find(map, id);
    pthread_mutex_unlock(&map->lock);
    return value;
}

uint64_t idmap_take(struct idmap *map, uint64_t id)
{
    if (!client_lock(&map->lock))
        return 0;
    uint64_t value = find(map, id);
    handlemap_remove(&map->values, key_of(id));
    pthread_mutex_unlock(&map->lock);
    return value;
}

void idmap_clear(struct idmap *map)
{
    handlemap_clear(&map->values);
}
