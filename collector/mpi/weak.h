/* Code may test a weak reference to learn whether MPI, or a newer function of it, is there. */
#ifndef RANKSKEW_WEAK_H
#define RANKSKEW_WEAK_H

/* Sets each such reference back to NULL if only our wrappers satisfy it. */
void weak_retract(void);

#endif
