/* Words for the rows of the summary's `call_paths`. */
#ifndef RANKSKEW_CALL_LABELS_H
#define RANKSKEW_CALL_LABELS_H

#include "aggregator/summary/summary.h"

/* "MPI_Allreduce < ... < solve (app.c:30) < main (app.c:8)", the innermost frame first. The dots
 * stand for wrappers that most paths to the function go through. Where no frame is shown, a
 * remark says why. The caller frees it. */
char *call_labels_describe(const struct summary *summary, const struct call_path_row *row);

#endif
