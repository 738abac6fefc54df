// The libraries that lie beside Heddle's own, and are loaded only when they are needed.
#pragma once

namespace heddle {

// The address of a function in the library with that file name. Null if there is none, and dlerror then says why.
void* find_in_module(const char* file, const char* function);

}  // namespace heddle
