/* The heat map: for each row and layer, the percentage of each bin's time. */
#include "aggregator/page/parts.h"
#include "aggregator/result/activitymap.h"

#include <math.h>

enum {
    ROW_LIMIT = 96,
    BINS = 240
};

static json_t *row_json(const struct activitymap *map, size_t row)
{
    static const char *const keys[LAYER_COUNT] = {
        [LAYER_USEFUL] = "useful",     [LAYER_TRANSFER] = "mpi",    [LAYER_WAITING] = "waiting",
        [LAYER_GPU_WAIT] = "gpu_wait", [LAYER_NO_DATA] = "no_data", [LAYER_GPU_BUSY] = "gpu",
    };
    const struct activity_cell *cells = activitymap_cell(map, row, 0);
    json_t *object = json_pack("{s:i, s:i, s:I}", "first", cells->first_rank, "last",
                               cells->last_rank, "count", (json_int_t)cells->rank_count);
    for (enum activity_layer layer = 0; layer < LAYER_COUNT; layer++) {
        int64_t percent[BINS];
        for (size_t bin = 0; bin < BINS; bin++)
            percent[bin] = llround(100 * activitymap_share(&cells[bin], layer));
        json_object_set_new(object, keys[layer], values_integers(percent, BINS));
    }
    return object;
}

json_t *heat_json(const struct page_source *source)
{
    struct activitymap map = activitymap_read(source->reader, source->summary, ROW_LIMIT, BINS);
    json_t *rows = json_array();
    for (size_t row = 0; row < map.row_count; row++)
        json_array_append_new(rows, row_json(&map, row));
    free(map.cells);
    return rows;
}
