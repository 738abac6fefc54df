// The choices of how tasks are placed on a machine with several memory nodes.
#pragma once

namespace heddle {

enum class Policy { earliest_finish, work_stealing, repeatable, random };

// When a launch is cut into pieces, of the times that this is proven safe.
enum class Splitting { when_it_pays, never, always };

}  // namespace heddle
