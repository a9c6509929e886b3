/* Code may test a weak reference to learn whether MPI, or a newer function of it, is there. */
#ifndef RANKSKEW_WEAK_H
#define RANKSKEW_WEAK_H

/* Sets those that only we satisfy back to NULL. */
void weak_retract(void);

#endif
