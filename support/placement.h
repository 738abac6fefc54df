// The choices of when work is cut, of the times that this is proven safe.
#pragma once

namespace heddle {

enum class Splitting { when_it_pays, never, always };  // Into pieces for several nodes.
enum class Tiling { when_it_pays, never, always };     // Into tiles for the cores' caches.

}  // namespace heddle
