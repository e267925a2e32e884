// Scripted runs of each controller. `ctest` runs them by themselves; fill in an agent's rig to run
// them through your own host. A scenario says what the first difference is, and ends the program.

#ifndef PKG_SCENARIOS_H_INCLUDED
#define PKG_SCENARIOS_H_INCLUDED

#include "$name$.h"

#ifdef __cplusplus
extern "C" {
#endif

$rig.h$

#ifdef __cplusplus
}
#endif

#endif
