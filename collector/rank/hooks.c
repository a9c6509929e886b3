/* What <rankskew/rankskew.h> and the Fortran module look up at run time. */
#include "collector/rank/markers.h"
#include "collector/rank/session.h"

EXPORTED void rankskew_hook_region_begin(const char *name, size_t length);
EXPORTED void rankskew_hook_region_end(void);
EXPORTED void rankskew_hook_counter(const char *name, size_t length, const char *unit,
                                    size_t unit_length, double value);
EXPORTED void rankskew_hook_pause(void);
EXPORTED void rankskew_hook_resume(void);
EXPORTED int rankskew_hook_flush(int wait);

void rankskew_hook_region_begin(const char *name, size_t length)
{
    markers_begin_region(name ? name : "", name ? length : 0);
}

void rankskew_hook_region_end(void)
{
    markers_end_region();
}

void rankskew_hook_counter(const char *name, size_t length, const char *unit, size_t unit_length,
                           double value)
{
    markers_set_counter(name ? name : "", name ? length : 0, unit ? unit : "",
                        unit ? unit_length : 0, value);
}

void rankskew_hook_pause(void)
{
    if (session_begin())
        session_pause();
}

void rankskew_hook_resume(void)
{
    session_resume();
}

int rankskew_hook_flush(int wait)
{
    return session_is_open() && session_flush(wait);
}
