/* Edits the variables that hold a list of libraries. A list that lacks memory stays as it is. */
#ifndef RANKSKEW_ROCM_ENVLIST_H
#define RANKSKEW_ROCM_ENVLIST_H

enum envlist_place {
    ENVLIST_FIRST,
    ENVLIST_LAST,
    ENVLIST_NOWHERE,
};

/* Afterwards the list has `entry` in that place alone, and its other entries in their order.
 * With ':' for a separator, a list of several entries also ends with one, because rocprofiler-sdk
 * 1.0 drops what follows the last. */
void envlist_put(const char *variable, char separator, const char *entry, enum envlist_place place);

#endif
