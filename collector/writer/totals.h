/* Past the size cap, records are only added up. The sums live in the journal until the end, so
 * that they neither grow the file nor die with the writer. */
#ifndef RANKSKEW_WRITER_TOTALS_H
#define RANKSKEW_WRITER_TOTALS_H

#include "collector/writer/store.h"
#include "collector/writer/timebase.h"

/* The journal's checkpoint in force, or NULL before the cap. */
const struct checkpoint *totals_in_force(const struct journal_header *header);

/* Makes `sums` the checkpoint in force, in one step. */
void totals_save(struct journal_header *header, const struct checkpoint *sums);

/* Returns the total of the call's function, or NULL if it has joined none. */
struct total *totals_add_call(struct checkpoint *sums, struct timebase *timebase,
                              unsigned main_thread, uint64_t header,
                              const struct call_record *record);
void totals_add_device(struct checkpoint *sums, uint64_t header,
                       const struct device_record *record);
void totals_add_writer_wait(struct checkpoint *sums, unsigned main_thread,
                            const struct definition_record *record);

/* Appends the sums as definitions of that kind. It ends a pause that is going on. */
void totals_write(struct checkpoint *sums, uint32_t kind, struct store *store);

#endif
