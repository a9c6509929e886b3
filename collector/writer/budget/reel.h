/* The pieces of one kind: the open one, which takes the next record, and the earlier ones that are
 * kept. A piece is kept while it lies in a window, or in the *tail* of the latest few. */
#ifndef RANKSKEW_BUDGET_REEL_H
#define RANKSKEW_BUDGET_REEL_H

#include "collector/writer/budget/piece.h"

/* Pieces that follow each other, and are gone. */
struct loss {
    uint64_t first_number;
    uint64_t last_number;
    int64_t first_ns;
    int64_t last_ns;
};

struct reel {
    enum piece_kind kind;
    struct press *press;
    struct pages *pages;
    uint64_t piece_bytes; /* the aim, once packed */
    uint32_t tail_page_limit;
    size_t most_records;
    size_t record_limit; /* of the next piece, by how well the last one packed */
    struct piece open;
    LIST(struct piece) kept; /* the oldest first */
    LIST(struct loss) losses;
    uint64_t kept_pages;
    __typeof__(((struct piece *)NULL)->records) spare; /* room for records, without any */
};

/* Ends the open piece. One that is not in a window is packed only if a commit finds it in the tail.
 */
void reel_cut(struct reel *reel, bool is_in_window);

/* Whether the piece before the open one lies in a window, or there is none. */
bool reel_is_in_window(const struct reel *reel);

/* Takes a kept piece out of its window, and loses it unless it is in the tail. */
void reel_evict(struct reel *reel, struct piece *piece);

void reel_lose(struct reel *reel, struct piece *piece);

/* Adds a definition, for a reel that has nothing else. */
void reel_define(struct reel *reel, const struct definition_row *row, const char *text);

/* The pages that it needs. Those of an open piece are a guess until that is packed. */
uint64_t reel_pages(const struct reel *reel);

/* The steps of a commit. reel_pack packs the open piece and the last `tail_count` before it. */
void reel_pack(struct reel *reel, size_t tail_count);
void reel_note_state(const struct reel *reel, int64_t period_ns, struct store *state);
void reel_put(struct reel *reel, uint32_t reserved_pages);

#endif
