// How the design's values are compared and shown. It is no part of the interface.

#ifndef GDT_DERIVED_H
#define GDT_DERIVED_H

#include "support.h"

$derived$

#endif
