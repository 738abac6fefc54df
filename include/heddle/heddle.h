// Heddle's task API, all of it. It needs C++20 and the standard library. docs/tasks.md is the guide.
// Nothing in heddle::detail is for programs to name.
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
