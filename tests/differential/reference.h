// The right answer, from the kernel's text compiled as C by GCC.
#pragma once

#include <filesystem>
#include <variant>

#include "tests/differential/buffers.h"
#include "tests/differential/verdict.h"

namespace heddle::differential {

// Gives the buffers after the last launch; or a verdict if the kernel has no one right answer, because UBSan objects or
// because running its work-items backwards changes the result. Keeps its files in `folder`.
std::variant<Buffers, Verdict> run_reference(const Case& test, const Buffers& initial,
                                             const std::filesystem::path& folder);

}  // namespace heddle::differential
