// Names for the type REAL and its vectors, in the files that are compiled once for each floating-point type.
#pragma once

#include "generate.h"

#define DEFINE_WIDTH(N) typedef JOIN(REAL, N) real##N;
EACH_WIDTH(DEFINE_WIDTH)
