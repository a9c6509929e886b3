/* Recording that a site has turned on, and that the user did not ask for. The Slurm plugin marks
 * such a task with variables. The library reads them, and whatever records on the user's own
 * request withdraws them first. docs/site.md describes the behaviour.
 *
 * Each option that the site sets has a twin: RANKSKEW_SITE_BUDGET beside RANKSKEW_BUDGET. An option
 * that differs from its twin has been set by the user since. */
#ifndef RANKSKEW_SITE_H
#define RANKSKEW_SITE_H

#include "common/config/preload.h"

/* The user's switch. */
#define SITE_SWITCH_VARIABLE "RANKSKEW_SITE"

#define SITE_PREFIX SITE_SWITCH_VARIABLE "_"

/* The job's directory, ROOT/USER/JOB. It marks the task, even if the user chose another output. */
#define SITE_OUTPUT_VARIABLE SITE_PREFIX "OUTPUT"

/* The site's patterns of programs that are not recorded. */
#define SITE_EXCLUDED_VARIABLE SITE_PREFIX "EXCLUDED"

/* For `rankskew doctor` as a task: ROOT, or else a sentence on why the site would not record. */
#define SITE_STATE_VARIABLE SITE_PREFIX "STATE"

/* The output must fit into an identity's `environment`. */
enum {
    SITE_ROOT_LIMIT = 400
};

bool site_is_recording(const struct task_environment *environment);

/* Whether that value of the switch opts out. Any value but a word for "on" does. */
bool site_is_declined(const char *value);

/* Whether `name` fits one of the shell patterns, which commas separate. Either may be NULL. */
bool site_matches(const char *patterns, const char *name);

/* Whether the program is left alone, by the site's patterns or as one that is at every site. */
bool site_excludes_program(const char *patterns, const char *path);

/* Sets an option's variable and its twin, unless the variable is set. */
void site_set_default(const struct task_environment *environment, const char *variable,
                      const char *value);

/* Takes out all that the site's recording has put in, and keeps what the user has set. */
void site_withdraw(const struct task_environment *environment);

#endif
