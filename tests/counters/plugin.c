#include "tests/counters/spin.h"

void plugin_function(double seconds);

void plugin_function(double seconds)
{
    spin(seconds);
}
