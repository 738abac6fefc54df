// Cuts a launch's work-groups into slabs along one dimension.
#pragma once

#include "commands/launch.h"

namespace heddle::commands {

// As Work::cut.
std::shared_ptr<const runtime::Cut> cut_launch(const Launch& launch, runtime::CutGoal goal);

}  // namespace heddle::commands
