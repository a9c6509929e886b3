#include "collector/writer/budget/windows.h"

#define FIRST_PERIOD_NS (INT64_C(1) << 20)

/* A window has to hold several steps of the program, so more room first makes longer windows. */
#define BYTES_FOR_EACH_WINDOW (256 * KIB)
enum {
    FEWEST_WINDOWS = 24,
    MOST_WINDOWS = 128,
};

void windows_start(struct windows *windows, const struct identity *identity, uint64_t budget_bytes)
{
    uint64_t most = max_u64(FEWEST_WINDOWS, budget_bytes / BYTES_FOR_EACH_WINDOW);
    *windows =
        (struct windows){.start_ns = identity->start_boottime_ns,
                         .wall_lead_ns = identity->start_realtime_ns - identity->start_boottime_ns,
                         .period_ns = FIRST_PERIOD_NS,
                         .reach_ns = INT64_MAX,
                         .most = (int64_t)min_u64(most, MOST_WINDOWS)};
}

static int64_t offset_ns(const struct windows *windows, const struct piece *piece)
{
    return piece_offset_ns(piece->first_ns, piece->last_ns, windows->wall_lead_ns,
                           windows->period_ns);
}

bool windows_can_skip(const struct windows *windows, const struct reel *reel, int64_t until_ns)
{
    struct piece longer = {.first_ns = reel->open.first_ns,
                           .last_ns = max_i64(reel->open.last_ns, until_ns)};
    return !reel_is_in_window(reel) && offset_ns(windows, &longer) > 0;
}

/* After a doubling, half of the room is held by windows that are no longer needed. A new window
 * that took all of it would only be cut back by the next ones, and packing calls costs their rank
 * time. So it ends where the earlier ones do, once it has its share of the pages. */
static bool is_long_enough(const struct windows *windows, const struct reel *reel)
{
    int64_t reached_ns = offset_ns(windows, &reel->open);
    if (reel->kind != PIECE_CALLS || reached_ns <= windows->reach_ns)
        return false;
    uint64_t page_count = 0;
    for (size_t index = reel->kept.count;
         index-- > 0 && reel->kept.items[index].last_ns > reel->open.first_ns - reached_ns;)
        page_count += reel->kept.items[index].page_count;
    return page_count >= reel->pages->count / (uint64_t)windows->most;
}

bool windows_admit(struct windows *windows, const struct reel *reel)
{
    /* Samples go on during a hang, which must not thin out the time before it. */
    while (reel->kind != PIECE_SAMPLES &&
           (reel->open.last_ns - windows->start_ns) / windows->period_ns >= windows->most)
        windows->period_ns *= 2;
    return offset_ns(windows, &reel->open) == 0 ||
           (reel_is_in_window(reel) && !is_long_enough(windows, reel));
}

bool windows_shorten(struct windows *windows, struct reel *reels, size_t reel_count)
{
    for (;; windows->period_ns *= 2) {
        struct reel *chosen_reel = NULL;
        struct piece *chosen = NULL;
        int64_t furthest_ns = -1;
        for (struct reel *reel = reels; reel < reels + reel_count; reel++) {
            LIST_EACH (piece, reel->kept) {
                if (piece->is_in_window && offset_ns(windows, piece) >= furthest_ns) {
                    furthest_ns = offset_ns(windows, piece);
                    chosen_reel = reel;
                    chosen = piece;
                }
            }
        }
        if (!chosen)
            return false;
        if (furthest_ns > 0 || windows->period_ns > chosen->last_ns - windows->start_ns) {
            if (furthest_ns < windows->period_ns / 2)
                windows->reach_ns = furthest_ns;
            reel_evict(chosen_reel, chosen);
            return true;
        }
    }
}
