// The libraries that lie beside Heddle's own, and are loaded only when they are needed.
#pragma once

namespace heddle {

// For a program that does not lie beside them. It comes before any other thread's call.
void set_module_folder(const char* folder);

// The address of a function in the library with that file name. Null if there is none, and dlerror then says why.
void* find_in_module(const char* file, const char* function);

}  // namespace heddle
