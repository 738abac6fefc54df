// Heddle's task API, all of it. It needs C++20 and the standard library. docs/tasks.md is the guide, and the
// comments of these headers are the reference. Nothing in heddle::detail is for programs to name.
//
// It needs no starting or stopping. A program that also loads Heddle through the OpenCL loader has one runtime.
#pragma once

#include "heddle/data.h"
#include "heddle/error.h"
#include "heddle/layouts.h"
#include "heddle/opencl.h"
#include "heddle/reduction.h"
#include "heddle/task.h"
#include "heddle/task_type.h"
#include "heddle/view.h"
#include "heddle/workers.h"
